import threading
from pathlib import Path

import av
import keras
import numpy as np
import pytest
from support.commands import refusal, run
from support.gaze import GRID, centre, save_moving_spot, save_spot, spot
from support.videos import difference, make_video, scene

import layers
import serving
import zoo
from export import export_model
from pano360.errors import InputError, OutputError
from pano360.layouts import Coverage
from pano360.rendering.overlay import overlay, overlay_frame
from pano360.segments import Sample
from pano360.source import open_source
from pano360.source.colour import Colour, rgb_to_video
from zoo.gaze import frames
from zoo.gaze.blending import MOST_WAITING, blend
from zoo.gaze.job import Request, write_saliency
from zoo.gaze.mapper import Clock, Mapper, TimedMap
from zoo.inference import predictor
from zoo.inference.predictor import LocalPredictor
from zoo.models.spec import Spec


def spotter(step=None):
    """A model that looks at white. With a step, half of the previous map stays, so the spot leaves a trail."""
    panorama = keras.Input((*GRID, 3), name="panorama")
    white = keras.layers.ReLU(1.0)(keras.layers.Rescaling(1 / 40, -4)(panorama[..., 2:]))
    if step is None:
        return keras.Model(panorama, {"saliency": white})
    previous = keras.Input((*GRID, 1), name="previous")
    trail = keras.layers.Maximum()([white, 0.5 * layers.PreviousMap(step)(previous)])
    return keras.Model({"panorama": panorama, "previous": previous}, {"saliency": trail})


@pytest.fixture(scope="module")
def still_model():
    return spotter()


@pytest.fixture(scope="module")
def video_model():
    return spotter(0.2)


def maps_of(video, out, model, **request):
    return np.load(write_saliency([video], out, Request(model, **request))[0])


def test_predict_saliency_takes_an_array_or_a_file(tmp_path, video_model):
    for image in spot(-170, 30).repeat(3, 0).repeat(3, 1), save_spot(tmp_path / "a.png", -170, 30):
        saliency = zoo.predict_saliency(image, model=video_model)
        assert (saliency.shape, saliency.dtype, saliency.max()) == (GRID, np.float32, 1)
        assert centre(saliency) == pytest.approx((-170, 30), abs=3)


@pytest.mark.slow
def test_the_command_maps_a_folder(tmp_path, still_model):
    still_model.save(tmp_path / "model.keras")
    save_moving_spot(tmp_path / "in" / "day 1" / "trip.v2.mp4")
    save_spot(tmp_path / "in" / "view.png", 90)
    result = run("-m", "zoo.saliency", "in", "--model", "model.keras", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    out = tmp_path / "saliency"
    names = {file.relative_to(out).as_posix() for file in out.rglob("*") if file.is_file()}
    assert names == {"day 1/trip.v2.npz", "day 1/trip.v2.saliency.mp4", "view.npz", "view.saliency.jpg"}

    still, video = np.load(out / "view.npz"), np.load(out / "day 1" / "trip.v2.npz")
    assert (still["maps"].shape, still["times"].tolist()) == ((1, *GRID), [0])
    assert video["times"] == pytest.approx(np.arange(10) / 5)
    assert [centre(saliency)[0] for saliency in video["maps"]] == pytest.approx(50 * video["times"], abs=2)
    with av.open(out / "day 1" / "trip.v2.saliency.mp4") as container:
        frames = list(container.decode(video=0))
    assert len(frames) == 20
    assert "SPHERICAL" in [kind.name for kind in frames[0].side_data]
    red, _, blue = open_source(out / "view.saliency.jpg").picture()[16, 48].astype(int)
    assert red > blue + 40


def test_the_model_gets_its_own_last_map_and_starts_afresh_at_a_cut(tmp_path, video_model):
    maps = maps_of(save_moving_spot(tmp_path / "v.mp4", cut=9), tmp_path, video_model)["maps"]
    assert maps[:, 0, 0] == pytest.approx([0.5**n for n in (1, 2, 3, 4, 5, 1, 2, 3, 4, 5)])


def test_the_rate_chooses_maps_and_changes_none(tmp_path, video_model):
    video = save_moving_spot(tmp_path / "v.mp4")
    usual = maps_of(video, tmp_path, video_model)["maps"]
    slow, quick, plain = (dict(maps_of(video, tmp_path, video_model, rate=r, overlay=False)) for r in (1, 10, 5))
    assert slow["times"].tolist() == [0, 1]
    assert len(quick["times"]) == 20
    np.testing.assert_array_equal(slow["maps"], usual[::5])
    np.testing.assert_array_equal(quick["maps"][::2], usual)
    np.testing.assert_array_equal(plain["maps"], usual)


def test_other_inputs_of_the_video_signature_come_from_its_last_outputs():
    class Counter:
        def __init__(self):
            shapes = {"panorama": (*GRID, 3), "previous": (*GRID, 1), "count": (1,)}
            self.signatures, self.spec = {"video": shapes}, Spec.saliency(GRID, 0.2)

        def predict(self, signature, panorama, previous, count):
            return {"saliency": 0 * previous + count, "count": count + 1, "step": np.array([[0.2]])}

    samples = [Sample(n / 5, rgb_to_video(spot()), n == 3) for n in range(5)]
    mapped = Mapper(Counter()).video(samples, Clock(5, 5, 1), Coverage())
    assert [due[0].saliency[0, 0] for _, due in mapped] == [0, 1, 2, 0, 1]


def test_nothing_is_salient_where_nothing_was_filmed(video_model):
    mapper = Mapper(LocalPredictor(video_model))
    saliency, _ = mapper.advance(spot(150), mapper.start(), Coverage(-90, 90))
    assert saliency[16].tolist() == [0] * 16 + [1] * 32 + [0] * 16


def test_a_server_gives_the_same_maps(tmp_path, video_model):
    video = save_moving_spot(tmp_path / "v.mp4", cut=9)
    export_model(video_model, tmp_path / "models", "served")
    with serving.Server(tmp_path / "models", port=0) as server:
        served = maps_of(video, tmp_path / "served", "served", server=server.address, overlay=False)
    np.testing.assert_allclose(served["maps"], maps_of(video, tmp_path, video_model)["maps"], atol=1e-5)


def test_the_step_comes_from_the_model(tmp_path):
    maps = maps_of(save_moving_spot(tmp_path / "v.mp4"), tmp_path, spotter(1.0), rate=1, overlay=False)["maps"]
    assert maps[:, 0, 0] == pytest.approx([0.5, 0.25])


def test_a_starting_direction_becomes_the_first_previous_map(tmp_path, video_model, still_model):
    picture = save_spot(tmp_path / "a.png")
    (saliency,) = maps_of(picture, tmp_path, video_model, facing=(-90, 0))["maps"]
    assert (saliency[16, 16], saliency[16, 48]) == pytest.approx((0.5, 0))
    with pytest.raises(InputError, match="no previous map"):
        maps_of(picture, tmp_path, still_model, facing=(-90, 0))


def test_a_bad_file_is_reported_after_the_others_are_written(tmp_path, still_model):
    (tmp_path / "a.mp4").write_text("not a video")
    with pytest.raises(InputError, match=r"1 of 2 files failed.*a\.mp4"):
        write_saliency([tmp_path / "a.mp4", save_spot(tmp_path / "b.png")], tmp_path / "out", Request(still_model))
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["b.npz", "b.saliency.jpg"]


def test_an_interrupted_video_leaves_nothing(tmp_path, still_model, monkeypatch):
    def interrupt(image, heat):
        raise KeyboardInterrupt

    monkeypatch.setattr("zoo.gaze.job.overlay_frame", interrupt)
    with pytest.raises(KeyboardInterrupt):
        maps_of(save_moving_spot(tmp_path / "v.mp4"), tmp_path / "out", still_model)
    assert not list((tmp_path / "out").iterdir())


def test_a_video_is_read_once_and_from_before_the_model_loads(tmp_path, video_model, monkeypatch):
    events = []
    for module, name in (frames, "sample_video"), (predictor, "load"):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, real=real, name=name: events.append(name) or real(*given))
    zoo.load(video_model).save(tmp_path / "model.keras")
    maps_of(save_moving_spot(tmp_path / "v.mp4"), tmp_path, tmp_path / "model.keras")
    assert events == ["sample_video", "load"]


def test_a_model_that_fails_to_load_leaves_no_reader_running(tmp_path):
    video, before = make_video(tmp_path / "v.mp4", [scene((64, 32))] * 300), threading.active_count()
    with pytest.raises(InputError, match="no trained weights") as caught:
        maps_of(video, tmp_path, "planar_unet", layout="equirectangular")
    assert caught.traceback and threading.active_count() == before


def test_a_video_that_is_given_under_two_names_is_mapped_twice(tmp_path, still_model):
    video = save_moving_spot(tmp_path / "in" / "day" / "v.mp4")
    files = write_saliency([tmp_path / "in", video], tmp_path / "out", Request(still_model, overlay=False))
    assert [len(np.load(file)["maps"]) for file in files] == [10, 10]


def test_the_users_own_arrays_are_not_replaced(tmp_path, still_model):
    np.savez(tmp_path / "a.npz", gaze=[1, 2])
    with pytest.raises(OutputError, match="not marked"):
        write_saliency([save_spot(tmp_path / "a.png")], tmp_path, Request(still_model))
    assert np.load(tmp_path / "a.npz")["gaze"].tolist() == [1, 2]


def test_results_of_another_source_with_the_same_name_need_overwrite(tmp_path, still_model):
    first, second = save_spot(tmp_path / "1" / "a.png", -90), save_spot(tmp_path / "2" / "a.png", 90)
    for _ in range(2):
        maps, drawn = write_saliency([first], tmp_path, Request(still_model))
    assert "a.npz was made from another source" in refusal("zoo.saliency", second, "--out", tmp_path)
    assert centre(np.load(maps)["maps"][0])[0] == pytest.approx(-90, abs=3)
    write_saliency([second], tmp_path, Request(still_model), overwrite=True)
    assert centre(np.load(maps)["maps"][0])[0] == pytest.approx(90, abs=3)
    save_spot(drawn)
    write_saliency([second], tmp_path, Request(still_model, overlay=False))
    with pytest.raises(OutputError, match=r"a\.saliency\.jpg is not marked"):
        write_saliency([second], tmp_path, Request(still_model))


def test_broken_links_and_a_closed_subfolder_stop_no_other_file(tmp_path, still_model, monkeypatch):
    folder, listing = save_spot(tmp_path / "in" / "a.png").parent, Path.iterdir
    (folder / "a.mp4").symlink_to("gone.mp4")
    (folder / "loop.mp4").symlink_to("loop.mp4")
    (folder / "closed").mkdir()

    def refuse_closed(path):
        if path.name == "closed":
            raise PermissionError(13, "Permission denied", str(path))
        return listing(path)

    monkeypatch.setattr(Path, "iterdir", refuse_closed)
    with pytest.raises(InputError, match=r"3 of 4 files failed.*closed: Permission.*a\.mp4.*loop\.mp4"):
        write_saliency([folder], tmp_path / "out", Request(still_model))
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["a.npz", "a.saliency.jpg"]


def test_a_raw_file_beside_its_export_is_passed_over(tmp_path, still_model):
    picture = save_spot(tmp_path / "in" / "a.jpg")
    picture.with_suffix(".insp").write_bytes(picture.read_bytes())
    written = write_saliency([picture.parent], tmp_path / "out", Request(still_model))
    assert [file.name for file in written] == ["a.npz", "a.saliency.jpg"]


def test_no_result_replaces_another_or_an_input(tmp_path, still_model):
    first, second, third = (save_spot(tmp_path / name) for name in ("a.png", "a.jpg", "a.saliency.jpg"))
    with pytest.raises(InputError, match=r"2 of 3 files failed.*would both write"):
        write_saliency([first, second, save_spot(tmp_path / "b.png")], tmp_path, Request(still_model))
    assert [file.name for file in tmp_path.glob("*.npz")] == ["b.npz"]
    with pytest.raises(OutputError, match="also an input"):
        write_saliency([first, third], tmp_path, Request(still_model), overwrite=True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["gone.mp4"], "gone.mp4 does not exist"),
        (["a.png", "--model", "planar_unet"], "python -m zoo.train --model planar_unet"),
        (["a.png", "--rate", "1000"], "at most 240"),
    ],
)
def test_bad_input_is_refused_at_once(tmp_path, words, message):
    save_spot(tmp_path / "a.png")
    assert message in refusal("zoo.saliency", *words, cwd=tmp_path)


def test_the_overlay_fades_between_maps_but_not_across_a_cut():
    levels, cut = {0: 0.0, 4: 1.0, 8: 0.25}, 6
    mapped = [(Sample(n, n, n == cut), [TimedMap(n, np.array(levels[n]))] if n in levels else []) for n in range(10)]
    assert list(blend(mapped)) == list(enumerate([0, 0.25, 0.5, 0.75, 1, 1, 0.25, 0.25, 0.25, 0.25]))


def test_few_frames_wait_for_a_distant_map():
    mapped = iter([(Sample(n, n, False), [] if n else [TimedMap(0, np.ones(1))]) for n in range(1000)])
    frames = blend(mapped)
    assert [next(frames)[0], next(frames)[0]] == [0, 1]
    assert next(mapped)[0].time == MOST_WAITING + 2


def test_an_overlay_is_clear_where_the_map_is_empty_and_has_no_seam():
    image, heat = np.full((64, 128, 3), 100, np.uint8), np.zeros((8, 16))
    heat[4, 0] = 1
    drawn = overlay(image, heat)
    np.testing.assert_array_equal(drawn[:, 20:100], image[:, 20:100])
    np.testing.assert_array_equal(np.roll(drawn, 64, axis=1), overlay(image, np.roll(heat, 8, axis=1)))
    assert (drawn[36, -1] != 100).any()


def test_a_frame_is_tinted_as_a_picture_is_and_left_unchanged():
    frame, heat = rgb_to_video(scene()), np.random.default_rng(0).random((4, 8))
    before = frame.to_ndarray().copy()
    assert difference(Colour().to_rgb(overlay_frame(frame, heat), (256, 128)), overlay(scene(), heat)) < 2
    np.testing.assert_array_equal(frame.to_ndarray(), before)
