"""One generated sphere, and a check that every reader shows it."""

from support.videos import difference, make_video, read_frames, scene

from pano360 import Keyframe, Plan, Shot, project, render
from pano360.segments import read_segments, sample_video

SPHERE = scene((512, 256))


def clip(folder, image, name="a.mp4", **settings):
    return make_video(folder / name, [image] * 3, **settings)


def assert_shows(source, expected, folder, views=((170, 50), (-30, -70))):
    """Check the panorama that models and overlays get, and views rendered from a plan that names the layout."""
    size = (512, 256)
    assert difference(source.picture(0, size), expected) < 3
    assert difference(list(read_segments(source, size, 1))[-1].frames[0], expected) < 3
    written = list(sample_video(source, size, 1))[-1].image
    assert difference(written.to_ndarray(format="rgb24", src_colorspace="ITU709"), expected) < 4.5
    shots = [Shot(0, 0.1, (Keyframe(0, *view, 100),)) for view in views]
    frames = read_frames(render(Plan(source.path, shots, "4:3", source.layout), folder / "out.mp4", size=(160, 120)))
    for frame, view in zip(frames, views, strict=True):
        assert difference(frame, project(expected, *view, 100, (160, 120))) < 4.5
