"""A reel of a given duration, from its shots to the file."""

from fractions import Fraction

import av
import numpy as np
import pytest
from support.videos import footage, make_video, number_in, read_frames, tone

from pano360 import Plan, render
from pano360.errors import InputError
from zoo.highlights.camera import shots_of
from zoo.highlights.findings import Findings, Pick

NTSC = Fraction(30000, 1001)


def take(start, end, after_cut=False):
    view, nothing = np.array([0.0, 0.0, 90.0]), np.zeros(0)
    return [Pick(Findings(start, end, after_cut, view[None], np.ones(1), nothing, nothing, nothing), view, 1.0)]


def reel(folder, rate, takes, duration, **settings):
    source = make_video(folder / "a.mp4", footage(6, rate), rate, **settings)
    plan = Plan(source, shots_of(takes, duration, rate=Fraction(rate)), layout="equirectangular")
    return render(plan, folder / "reel.mp4", size=(160, 90))


@pytest.mark.parametrize("rate", [15, NTSC, Fraction(25, 2)], ids=str)
@pytest.mark.parametrize("duration", [3, 3.7, 4], ids=["trimmed", "trimmed-a-little", "exactly-filled"])
def test_a_reel_is_at_most_its_duration_and_within_a_frame_of_it(tmp_path, rate, duration):
    takes = [take(0.7 * index + 0.0015, 0.7 * index + 0.5015) for index in range(8)]
    with av.open(reel(tmp_path, rate, takes, duration, sound=tone(6))) as container:
        picture, sound = (float(stream.duration * stream.time_base) for stream in container.streams)
        assert container.duration / av.time_base <= duration
    assert duration - 1 / rate < picture <= duration
    assert sound == pytest.approx(picture, abs=0.001)


def test_rounding_takes_no_frame_from_across_a_cut(tmp_path):
    out = reel(tmp_path, 10, [take(0, 0.25), take(1, 1.25, after_cut=True), take(2.05, 2.3)], 0.9)
    assert [number_in(frame, 90) for frame in read_frames(out)] == [0, 1, 2, 10, 11, 12, 20, 21, 22]


def test_a_duration_under_one_frame_is_refused():
    with pytest.raises(InputError, match=r"one frame lasts 0\.1 s"):
        shots_of([take(0, 5)], 0.05, rate=Fraction(10))
