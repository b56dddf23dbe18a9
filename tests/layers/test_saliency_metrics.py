import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import layers
from pano360.coordinates import cell_areas
from pano360.errors import InputError

METRICS = [layers.cc, layers.kl, layers.sim, layers.nss, layers.auc_judd]
# Three rows of one pixel cover a quarter, a half and a quarter of the sphere.
NORTH, MIDDLE, RAMP = (np.reshape(rows, (1, 3, 1)) for rows in ([1.0, 0, 0], [0.0, 1, 0], [3.0, 2, 1]))


@pytest.fixture
def maps():
    random = np.random.default_rng(0)
    return random.poisson(0.2, (2, 8, 16)).astype(float), random.integers(1, 30, (2, 8, 16)) / 30


@pytest.mark.parametrize(
    ("function", "truth", "expected"),
    [
        (layers.spherical_mse, NORTH, 4 / 4 + 4 / 2 + 1 / 4),
        (layers.cc, NORTH, (1 / 4) / np.sqrt(3 / 16 * 1 / 2)),
        (layers.nss, NORTH, np.sqrt(2)),
        (layers.nss, 3 * NORTH + MIDDLE, 3 / 4 * np.sqrt(2)),
        (layers.sim, MIDDLE, 1 / 2),
        (layers.kl, NORTH, np.log(8 / 3)),
        (layers.auc_judd, NORTH, 1),
        (layers.auc_judd, MIDDLE, 3 / 4),
    ],
)
def test_cases_worked_by_hand(function, truth, expected):
    assert function(truth, RAMP).numpy() == pytest.approx([expected], abs=1e-6)


@pytest.mark.parametrize("toolbox", [False, True])
def test_auc_judd_is_the_area_under_the_plotted_curve(maps, toolbox):
    areas = np.ones((8, 16)) if toolbox else cell_areas(8, 16)
    for counts, values, found in zip(*maps, layers.auc_judd(*maps, toolbox=toolbox).numpy(), strict=True):
        passing = [values >= threshold for threshold in [np.inf, *np.unique(values[counts > 0])[::-1], -np.inf]]
        hits, misses = ([np.average(kept, weights=w) for kept in passing] for w in (counts, areas * (counts == 0)))
        assert found == pytest.approx(np.trapezoid(hits, misses), abs=1e-5)


def test_auc_judd_is_scikit_learns_where_every_value_is_some_fixations():
    random = np.random.default_rng(0)
    values = random.integers(0, 4, (1, 16, 32))
    fixated = random.random(values.shape) < (values + 1) / 10
    weights = np.where(fixated, 1, cell_areas(16, 32))
    expected = roc_auc_score(fixated.ravel(), values.ravel(), sample_weight=weights.ravel())
    assert layers.auc_judd(fixated, values).numpy() == pytest.approx([expected], abs=1e-5)


def test_the_toolbox_mode_tapers_the_maps_and_then_counts_pixels_alike(maps):
    counts, values = (pair[0] for pair in maps)
    p, q = (array * np.sin(np.pi * np.arange(8) / 7)[:, None] for array in (counts, values))
    p, q = (p / p.sum()).ravel(), (q / q.sum()).ravel()
    expected = {
        layers.cc: np.corrcoef(p, q)[0, 1],
        layers.sim: np.minimum(p, q).sum(),
        layers.kl: np.sum(p[p > 1e-9] * np.log(p[p > 1e-9] / q[p > 1e-9])),
        layers.nss: np.average((values - values.mean()) / values.std(), weights=counts),
    }
    for function, value in expected.items():
        assert function(*maps, toolbox=True).numpy()[0] == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize("function", METRICS)
def test_a_turn_in_yaw_and_the_predictions_scale_change_nothing(function, maps):
    truth, prediction = (np.roll(array, 5, axis=2)[..., None] for array in maps)
    np.testing.assert_allclose(function(truth, 1e-24 * prediction), function(*maps), atol=1e-5)


@pytest.mark.parametrize("level", [0.0, 0.3])
def test_a_constant_map_scores_chance(maps, level):
    flat = np.full((2, 8, 16), level)
    for function, chance in (layers.cc, 0), (layers.nss, 0), (layers.auc_judd, 0.5):
        assert function(maps[0], flat).numpy() == pytest.approx([chance] * 2)
    np.testing.assert_allclose(layers.kl(maps[0], flat), layers.kl(maps[0], flat + 1), rtol=1e-5)


@pytest.mark.parametrize("function", [layers.nss, layers.auc_judd])
def test_no_fixations_give_no_score(function):
    assert np.isnan(function(0 * NORTH, RAMP)).all()


@pytest.mark.parametrize("function", METRICS)
def test_a_prediction_with_a_nan_gives_no_score(function, maps):
    prediction = maps[1].astype("float32")
    prediction[0, 3, 3] = np.nan
    assert np.isnan(function(maps[0], prediction)).tolist() == [True, False]


@pytest.mark.parametrize("function", [layers.cc, layers.spherical_mse])
def test_maps_on_different_grids_are_refused(function):
    with pytest.raises(InputError, match=r"\(1, 3, 1\) and \(1, 3, 4\)"):
        function(NORTH, np.ones((1, 3, 4)))
