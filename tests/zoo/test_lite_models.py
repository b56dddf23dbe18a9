import dataclasses
import json

import cv2
import numpy as np
import pytest
import safetensors.numpy
from support.commands import run
from support.recorded import digest, picture
from support.recorded_mobilenet import FILE, MEAN, SIDE

import zoo
from pano360.coordinates import angle_between, to_pixels, to_vectors
from pano360.errors import InputError
from pano360.glimpses import PANORAMA_SIZE
from pano360.layouts import Coverage
from pano360.segments import Segment
from pano360.writing import write_picture
from tfrecords.photos import builder
from zoo.gaze.mapper import Mapper
from zoo.highlights.search import view_search
from zoo.inference.predictor import open_predictor
from zoo.models.backbones.mobilenet import BACKBONE, mobilenet
from zoo.models.readout import flatten_into, readout
from zoo.models.registry import MODELS
from zoo.models.shipping import pack, unpack
from zoo.models.tasks import SALIENCY, VIEW_SCORING
from zoo.recipes import lite as reproduction
from zoo.synthetic.dancer_scenes import Scene

pytestmark = pytest.mark.slow

UNET, CVS = "spherical_unet_lite", "cvs_lite"


def film(seed, yaw, times=(0, 1.6, 3.2)):
    return np.stack(list(Scene(seed, yaw, 5).frames(None, PANORAMA_SIZE, np.array(times))))


@pytest.fixture(scope="module")
def unet():
    return zoo.load(UNET)


@pytest.fixture(scope="module")
def search():
    with open_predictor(CVS, VIEW_SCORING) as predictor:
        return lambda frames: view_search(predictor, Coverage())(Segment(0, 5, False, np.asarray(frames)))


@pytest.fixture(scope="module")
def mapper():
    with open_predictor(UNET, SALIENCY) as predictor:
        return Mapper(predictor)


def test_mobilenet_agrees_with_timm():
    # PyTorch pads the normalised picture with zeros.
    padded = np.pad(picture(SIDE, SIDE) - MEAN, ((1, 1), (1, 1), (0, 0))) + MEAN
    for found, expected in zip(mobilenet()(padded[None]), json.loads(FILE.read_text())["features"], strict=True):
        np.testing.assert_allclose(digest(np.asarray(found[0])), expected, atol=2e-3)


def test_the_shipped_weights_are_small():
    assert sum(entry.weights.stat().st_size for entry in MODELS.values() if entry.weights) < 10e6


def test_the_saliency_map_turns_with_the_panorama_across_the_seam(mapper):
    frame = film(1, 0, [0])[0]
    ahead, behind = (mapper.advance(np.roll(frame, turn, axis=1), mapper.start())[0] for turn in (0, 512))
    np.testing.assert_allclose(np.roll(ahead, 64, axis=1), behind, atol=1e-3)


def test_the_flat_readout_is_the_spherical_one_near_the_equator(unet):
    encoder = unet.get_layer("mobilenet")
    flat, features = (
        readout([(None, None, None, x[-1]) for x in encoder.output_shape]),
        encoder(film(2, 0, [0])[:, 96:-96]),
    )
    flatten_into(flat, unet)
    on_sphere, on_plane = unet.get_layer("readout")(features)[0][0, 28:36, 12:-12], flat(features)[0][0, 16:24, 12:-12]
    assert np.corrcoef(np.ravel(on_sphere), np.ravel(on_plane))[0, 1] > 0.99


def maps_of(mapper, frames):
    memory, maps = mapper.start(), []
    for frame in frames:
        saliency, memory = mapper.advance(frame, memory)
        maps.append(saliency)
    return np.array(maps)


def test_what_moves_draws_the_eye(mapper):
    frames = film(3, 170, np.arange(6) * 0.2)
    column, row = np.rint(to_pixels(170, 5, 64, 128)).astype(int)
    moving, still = (np.roll(maps_of(mapper, x)[-1], 10 - column, axis=1) for x in (frames, frames[[-1] * 2]))
    around = np.s_[row - 6 : row + 6, 4:16]
    assert moving[around].sum() / moving.sum() > 1.3 * still[around].sum() / still.sum()


def test_maps_of_noisy_video_flicker_less_than_those_of_its_frames(mapper):
    frames = (film(4, 0, [0]) + np.random.default_rng(0).normal(0, 5, (8, 512, 1024, 1))).clip(0, 255).astype(np.uint8)
    alone = np.concatenate([maps_of(mapper, [frame]) for frame in frames])
    assert np.abs(np.diff(maps_of(mapper, frames)[2:], axis=0)).mean() < 0.5 * np.abs(np.diff(alone, axis=0)).mean()


@pytest.mark.parametrize(("seed", "yaw"), [(5, -180), (6, 45), (7, -110), (10, 135), (11, 85)])
def test_the_view_centres_a_dancer_anywhere(search, seed, yaw):
    assert angle_between(to_vectors(*search(film(seed, yaw)).best_view[:2]), to_vectors(yaw, 5)) < 15


def test_a_lively_segment_outranks_every_dead_one(search):
    lively, empty = film(8, 60), Scene(9, 0, -90).frames(None, PANORAMA_SIZE, np.zeros(1)).__next__()
    dead = {
        "frozen": lively[[1] * 3],
        "panning": [np.roll(empty, 20 * step, axis=1) for step in range(3)],
        "blurred": [cv2.GaussianBlur(frame, (0, 0), 4) for frame in lively],
        "black": np.zeros_like(lively),
    }
    best, scores = search(lively).scores.max(), {name: search(frames).scores.max() for name, frames in dead.items()}
    assert max(scores.values()) < best / 1.5, (best, scores)
    assert scores["black"] < best / 100


def test_packed_weights_come_back_and_damage_is_named(unet, tmp_path):
    pack(unet, tmp_path / "weights")
    assert (tmp_path / "weights").read_bytes() == MODELS[UNET].weights.read_bytes()
    arrays = safetensors.numpy.load_file(tmp_path / "weights")
    del arrays["readout/crown0/kernel"]
    safetensors.numpy.save_file(arrays, tmp_path / "weights")
    with pytest.raises(InputError, match=r"damaged.*crown0"):
        unpack(MODELS[UNET], tmp_path / "weights")


def test_offline_the_error_says_what_to_fetch_and_a_folder_will_do(tmp_path, monkeypatch):
    write_picture(tmp_path / "a.png", film(0, 0, [0])[0])
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    result = run("-m", "zoo.saliency", "a.png", "--model", UNET, cwd=tmp_path, **offline)
    assert result.returncode == 1
    assert "lamb_in1k/resolve/76b303ec28c466e9df37f4745dfb7aef20ab87ae/model.safetensors" in result.stderr
    assert "ZOO360_BACKBONES=DIR" in result.stderr
    (tmp_path / "model.safetensors").symlink_to(BACKBONE.weights().file)
    monkeypatch.setattr(type(BACKBONE), "_from_hub", None)
    assert zoo.load(CVS, backbone_weights=tmp_path).name == CVS


@pytest.mark.parametrize("name", [UNET, CVS])
def test_the_recipe_runs_from_photos_to_weights_that_load(name, tmp_path, monkeypatch):
    lines = ["file,x,y"]
    for index in range(3):
        write_picture(tmp_path / "photos" / f"{index}.jpg", film(index, 0, [0])[0, 160:352, 384:640])
        lines += [f"{index}.jpg,0.5,0.4"]
    (tmp_path / "photos" / "fixations.csv").write_text("\n".join(lines))
    preset = MODELS[name].presets["paper"].changed({"epochs": 1})
    monkeypatch.setitem(MODELS, name, dataclasses.replace(MODELS[name], presets={"paper": preset}))
    monkeypatch.setitem(reproduction.TUNING, "epochs", 1)
    monkeypatch.setattr(builder, "LAYOUTS", (4,))
    monkeypatch.setattr("zoo.recipes.distillation.HEADS", 1)
    file = reproduction.reproduce(name, [tmp_path / "photos"], tmp_path / "out")
    shares = {"run": 0.25, "tuned": 0.25, "distilled": 0.5} if name == UNET else {"run": 1}
    runs = [zoo.load(tmp_path / "out" / run).get_weights() for run in shares]
    for found, *trained in zip(unpack(MODELS[name], file).get_weights(), *runs, strict=True):
        np.testing.assert_allclose(found, np.average(trained, 0, list(shares.values())), rtol=1e-3, atol=1e-6)
    if name == UNET:
        # Given panoramas, the view scorer's recipe goes on from the same runs.
        taught = tmp_path / "out" / "distilled"
        monkeypatch.setattr(reproduction, "_saliency_runs", lambda *arguments: (None, taught))
        write_picture(tmp_path / "spheres" / "a.jpg", film(0, 0, [0])[0], spherical=True)
        file = reproduction.reproduce(CVS, [tmp_path / "photos"], tmp_path / "views", tmp_path / "spheres")
        stream = unpack(MODELS[CVS], file).get_layer("gaze")
        found, wanted = (x.get_layer("readout").get_layer("mix").kernel for x in (stream, zoo.load(taught)))
        np.testing.assert_array_equal(found, wanted)
