"""Paths, selection, framing and camera moves, from findings made by hand."""

import dataclasses
import itertools

import numpy as np
import pytest

from layers.position_pooling import position_weights
from pano360 import glimpses
from pano360.coordinates import angle_between, grid_angles, to_vectors, wrap_yaw
from pano360.errors import InputError
from pano360.layouts import Coverage
from zoo.highlights.camera import shots_of, takes_of
from zoo.highlights.findings import Findings, Pick
from zoo.highlights.framing import reframed
from zoo.highlights.path import smooth_path, step_between
from zoo.highlights.selection import Length, select


def segment(index, scored, cut=False, look=None):
    """`scored` has the score of the view at each yaw."""
    views = np.array([(yaw, 0.0, 90.0) for yaw in scored])
    thumbnail = np.random.default_rng(index if look is None else look).integers(0, 256, (12, 16, 3))
    scores = np.array(list(scored.values()), float)
    return Findings(5.0 * index, 5.0 * index + 5, cut, views, scores, np.zeros((2, 4)), np.zeros(0), thumbnail)


def picks(yaws, scores=None, cuts=(), looks=None):
    scores, looks = scores or [1.0] * len(yaws), looks or {}
    found = [segment(i, {yaw: scores[i]}, i in cuts, looks.get(i)) for i, yaw in enumerate(yaws)]
    return [Pick(one, one.views[0], one.scores[0]) for one in found]


def yaws_of(path):
    return [pick.view[0] for pick in path]


def indices(chosen):
    return [int(pick.segment.start / 5) for pick in chosen]


@pytest.mark.parametrize("seed", range(5))
def test_the_papers_path_is_the_best_of_all_that_move_at_most_30_degrees(seed):
    random, yaws = np.random.default_rng(seed), (130, 160, -180, -150, -110)
    found = [segment(i, dict(zip(yaws, random.normal(size=5), strict=True)), cut=i == 3) for i in range(5)]
    allowed = [
        sum(one.scores[n] for one, n in zip(found, path, strict=True))
        for path in itertools.product(range(5), repeat=5)
        if all(abs(wrap_yaw(yaws[path[i]] - yaws[path[i - 1]])) <= 30 for i in (1, 2, 4))
    ]
    assert sum(pick.score for pick in smooth_path(found, paper=True)) == pytest.approx(max(allowed))


@pytest.mark.parametrize("scale", [1, 100])
def test_the_camera_ignores_a_slightly_better_view_and_cuts_to_a_much_better_one(scale):
    def path(gain):
        rival = [0, 0, 1 + gain, 0]
        return yaws_of(smooth_path([segment(i, {0: scale, 120: scale * rival[i]}) for i in range(4)]))

    assert path(0.1) == [0, 0, 0, 0]
    assert path(2) == [0, 0, 120, 0]


def test_a_still_subject_gets_one_still_shot():
    (shot,) = shots_of(takes_of(picks([178, -178, 176, -179])))
    assert (shot.start, shot.end, len(shot.path)) == (0, 20, 2)
    assert shot.view_at(0) == shot.view_at(20)
    assert abs(wrap_yaw(shot.path[0].yaw - 180)) < 2


def test_a_pan_eases_in_and_out_the_short_way_over_the_seam():
    (shot,) = shots_of(takes_of(picks([150, 150, 175, -160, -160])))
    yaws = np.unwrap([shot.view_at(time).yaw for time in np.arange(0, 25, 0.2)], period=360)
    speeds = np.diff(yaws) / 0.2
    assert (yaws[0], yaws[-1]) == (150, 200)
    assert speeds.min() == 0
    assert speeds.max() < 8
    assert np.abs(np.diff(speeds)).max() < 1


def test_a_new_subject_a_cut_in_the_source_or_a_gap_starts_a_new_shot():
    path = picks([0, 0, 100, 100, 100, 100, 100], cuts=[4])
    shots = shots_of(takes_of(path[:5] + path[6:]))
    assert [(shot.start, shot.end) for shot in shots] == [(0, 10), (10, 20), (20, 25), (30, 35)]


def test_lengths():
    path = picks([0] * 100, list(np.random.default_rng(0).random(100)))
    assert len(select(path, Length())) == 15
    assert len(select(path[:20], Length())) == 5
    assert len(select(path[:1], Length())) == len(select(path[:1], Length(count=4))) == 1
    assert len(select(path, Length(everything=True))) == 100
    shots = shots_of(takes_of(select(path, Length(duration=17))), 17)
    assert sum(shot.end - shot.start for shot in shots) == pytest.approx(17)
    assert min(shot.end - shot.start for shot in shots) > 4
    with pytest.raises(InputError, match="only one"):
        Length(count=2, duration=3)


def test_a_repeat_gives_way_to_something_new_but_not_to_something_dull():
    scores = [0.0] * 40
    scores[3], scores[20], scores[35] = 10, 9.9, 7
    path = picks([0] * 40, scores, looks={20: 3})
    assert indices(select(path, Length(count=2))) == [3, 35]
    assert indices(select(path, Length(count=3))) == [3, 20, 35]
    assert indices(select(path, Length(count=2), paper=True)) == [3, 20]


def test_a_flash_of_a_shot_comes_last():
    path = picks([0] * 3, [1.0, 9.0, 0.0])
    path[1] = dataclasses.replace(path[1], segment=dataclasses.replace(path[1].segment, end=5.2))
    assert indices(select(path, Length(count=2))) == [0, 2]
    assert indices(select(path, Length(count=3))) == [0, 1, 2]


def with_subjects(*subjects):
    """A pick at the front, of a model that likes a subject in the middle cells. Each is a yaw and a strength."""
    pixels = to_vectors(*grid_angles(36, 72))
    presence = sum(size * np.exp(-((angle_between(pixels, to_vectors(yaw, 0)) / 7) ** 2)) for yaw, size in subjects)
    (pick,) = picks([0])
    pooled = presence[..., None] * (0.1 + position_weights(5, 1.0)[..., 12].ravel())
    return dataclasses.replace(pick, segment=dataclasses.replace(pick.segment, pooled_map=pooled))


def test_a_vertical_frame_moves_to_one_of_two_subjects_that_it_cannot_both_hold():
    pair = with_subjects((-36, 1.0), (36, 1.2))
    assert reframed(pair, 9 / 16, Coverage()).view[0] > 15
    np.testing.assert_allclose(reframed(pair, 16 / 9, Coverage()).view, (0, 0, 90), atol=2)
    np.testing.assert_allclose(reframed(with_subjects((0, 1)), 9 / 16, Coverage()).view, (0, 0, 58.7), atol=0.1)


def test_a_frame_stays_inside_a_partial_panorama():
    half = Coverage(-90, 90)
    inside = glimpses.WINDOWS[glimpses.best_filmed(glimpses.WINDOWS, half)]
    assert (np.abs(inside[:, 0]) + inside[:, 2] / 2).max() <= 90
    view = reframed(picks([70])[0], 16 / 9, half).view
    assert 40 <= view[0] <= 45
    assert step_between(view, np.array([45, 0])) < 5
    band = Coverage(bottom=-38, top=38)
    assert glimpses.filmed_share(reframed(picks([0])[0], 9 / 16, band).view[None], band, 9 / 16) == 1
