import dataclasses
import zipfile

import keras
import numpy as np
import pytest
from support.gaze import GRID, centre, halver

import layers
import zoo
from pano360.coordinates import angle_between, to_vectors
from pano360.errors import InputError
from tfrecords import store
from tfrecords.gaze import reading
from tfrecords.source import RecordSource
from zoo.evaluation.protocols import COPY, EQUATOR, FREE, TEACHER, Scorer
from zoo.models.saliency_network import SaliencyNetwork
from zoo.models.tasks import GAZE_OPTIONS as OPTIONS
from zoo.models.unet import PAPER
from zoo.synthetic.gaze_records import build_records
from zoo.synthetic.gaze_scenes import scene
from zoo.training.job import train
from zoo.training.objectives.gaze import create

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    return build_records(tmp_path_factory.mktemp("gaze") / "records", train=24, validation=4)


def test_the_papers_model_has_its_size_and_saves_only_weights(tmp_path):
    model = zoo.create("spherical_unet")
    assert round(model.count_params() / 1e6, 2) == 6.07
    grids = [tuple(model.get_layer(f"conv{n}").output.shape[1:]) for n in range(1, 8)]
    assert grids[:4] == [(150, 300, 64), (75, 150, 128), (38, 75, 256), (19, 38, 256)]
    assert grids[4:] == [(38, 75, 128), (75, 150, 64), (150, 300, 1)]
    model.save(tmp_path / "model.keras")
    with zipfile.ZipFile(tmp_path / "model.keras") as archive:
        assert sum(member.file_size for member in archive.infolist()) < 4.05 * model.count_params()


@pytest.mark.parametrize("spherical_pooling", [False, True])
def test_the_whole_model_follows_a_turn_in_yaw(spherical_pooling):
    config = {"size": (32, 64), "widths": (4, 4, 4, 4), "previous": False, "spherical_pooling": spherical_pooling}
    model = zoo.create("spherical_unet", **config)
    image = np.random.default_rng(0).uniform(0, 255, (1, 32, 64, 3))
    expected = np.roll(model(image)["saliency"], 24, axis=2)
    np.testing.assert_allclose(model(np.roll(image, 24, axis=2))["saliency"], expected, rtol=1e-4)


def test_an_epoch_holds_every_frame_in_runs_that_depend_only_on_the_seed(records):
    def epoch(seed):
        runs = [map(reading.parse, run) for run in reading.runs(records, "train", 3, seed).as_numpy_iterator()]
        return [[(frame.source, round(frame.time * 5), frame.follows) for frame in run] for run in runs]

    runs = epoch(1)
    assert len(runs) == reading.run_count(records, "train", 3)
    assert len({frame for run in runs for frame in run[1:]}) == records.count("train")
    assert all(run[n][:2] == (run[n + 1][0], run[n + 1][1] - 1) for run in runs for n in range(3) if run[n + 1][2])
    assert runs == epoch(1) != epoch(2)


def test_the_teacher_gives_the_map_of_the_frame_before_under_the_same_turn(records):
    objective = create(halver(), records, None, **{**OPTIONS, "teacher": 1.0, "sigma": 8.0})
    taught = 0
    for example in objective.examples(0).take(8).as_numpy_iterator():
        assert not example["own"].any()
        for step in (1, 2):
            if example["given"][step].min() < 1:
                np.testing.assert_array_equal(example["given"][step], example["truth"][step - 1])
                taught += 1
        if example["given"][0].min() < 1:
            places = (to_vectors(*centre(example[name][0, ..., 0])) for name in ("given", "truth"))
            assert angle_between(*places) < 45
    assert taught > 8


def test_on_stills_the_previous_map_is_often_one_that_says_nothing_of_the_frame(tmp_path):
    def source(seed):
        return RecordSource(f"{seed}.jpg", "stills", "train", lambda: [next(scene(seed)).record()], 1, str(seed))

    stills = store.build(tmp_path / "stills", "gaze", list(map(source, range(24))), {"step": 0.2})
    batch = next(iter(create(halver(), stills, None, **{**OPTIONS, "sigma": 8.0}).examples(0).batch(24)))
    given, truth = batch["given"][:, 0], batch["truth"][:, 0]
    decoys = np.min(given, axis=(1, 2, 3)) < 1
    assert 6 <= decoys.sum() <= 18
    assert abs(np.mean(layers.cc(truth, given)[decoys])) < 0.15


def test_the_model_is_fed_its_own_map_where_the_example_says_so(records):
    objective = create(halver(), records, None, **{**OPTIONS, "unroll": 2})
    given = np.zeros((2, 2, *GRID, 1), "float32")
    given[:, 0, : GRID[0] // 2], given[:, 1] = 1, 1
    batch = {"panorama": np.zeros((2, 2, *GRID, 3), "uint8"), "truth": 0 * given, "given": given}
    losses = objective.losses({**batch, "own": np.array([[False, True], [False, False]])})
    assert losses.numpy() == pytest.approx([(1 / 8 + 1 / 8) / 2, (1 / 8 + 1 / 4) / 2], rel=1e-4)


def test_a_free_running_model_never_sees_the_truth(records):
    means = Scorer(SaliencyNetwork.of(zoo.load(halver()))).means(reading.frames(records, "validation"))
    assert means[FREE]["cc"] == 0
    assert means[TEACHER] == pytest.approx(means[COPY], rel=0.05)
    assert means[COPY]["cc"] > 0.7 > means[EQUATOR]["cc"]


def test_settings_that_do_not_suit_the_records_are_refused(records):
    with pytest.raises(InputError, match=r"steps by 0\.5 s.*0\.2 s apart"):
        create(halver(0.5), records, None, **OPTIONS)
    for name, value in ("sigma", 0.1), ("teacher", 2), ("unroll", 0):
        with pytest.raises(InputError, match=name):
            create(halver(), records, None, **{**OPTIONS, name: value})
    with pytest.raises(InputError, match="no training records"):
        create(halver(), dataclasses.replace(records, shards=()), None, **OPTIONS)


def test_a_last_layer_of_the_papers_width_does_not_collapse_to_an_empty_map(records):
    keras.utils.set_random_seed(0)
    config = {"size": GRID, "widths": (64, 4, 4, 4), "rings": (2, 1, 1, 1, 1, 1, 4), "previous": False}
    model = zoo.create("spherical_unet", **config)
    model.compile(keras.optimizers.Adam(PAPER.learning_rate), layers.spherical_mse)
    examples = create(model, records, None, **OPTIONS).examples(0).batch(4, drop_remainder=True)
    for batch in examples.take(30):
        model.train_on_batch(batch["panorama"][:, 0], {"saliency": batch["truth"][:, 0]})
    assert np.max(model(batch["panorama"][:, 0], training=True)["saliency"]) > 0.05


def test_training_beats_the_equator_prior_on_held_out_scenes(records, tmp_path):
    config = {"size": (32, 64), "widths": (8, 8, 8, 8), "unroll": 2, "sigma": 6.0, "epochs": 4}
    run = train("spherical_unet", records.folder, tmp_path / "run", preset="demo", **config)
    means = Scorer(SaliencyNetwork.of(zoo.load(run)), 6.0).means(reading.frames(records, "validation"))
    assert means[FREE]["cc"] > means[EQUATOR]["cc"] + 0.25
