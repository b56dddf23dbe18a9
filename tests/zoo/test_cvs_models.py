import io
import json
import os
import pickle
import zipfile

import keras
import numpy as np
import pytest
from support import recorded

import zoo
from pano360.errors import InputError
from zoo.models.backbones import c3d, inception
from zoo.models.backbones.torch_checkpoint import read_arrays
from zoo.models.streams import StreamModel

RECORDED = json.loads((recorded.DATA / "features.json").read_text())
NARROW = (4, 4, 4, 4)


def save_like_torch(path, arrays):
    """The zip layout of `torch.save({"state_dict": arrays})`, spelt in pickle's opcodes."""

    def plain(value):
        return pickle.dumps(value, 0)[:-1]

    text = io.BytesIO()
    text.write(b"(" + plain("state_dict") + b"(")
    with zipfile.ZipFile(path, "w") as archive:
        for key, (name, array) in enumerate(arrays.items()):
            storage = b"(" + plain("storage") + b"ctorch\nFloatStorage\n" + plain(str(key)) + plain("cpu") + b"I0\ntQ"
            geometry = plain(0) + plain(array.shape) + plain(tuple(stride // 4 for stride in array.strides))
            text.write(plain(name) + b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage + geometry + b"tR")
            archive.writestr(f"archive/data/{key}", array.tobytes())
        archive.writestr("archive/data.pkl", text.getvalue() + b"dd.")


@pytest.fixture(scope="module")
def c3d_checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("c3d") / "c3d.pth"
    save_like_torch(path, {f"backbone.{name}": array for name, array in recorded.c3d_arrays().items()})
    return path


def test_inception_matches_timm():
    features = inception.inception()(recorded.picture(260, 260)[None, None]).numpy()[0]
    assert features.shape == (14, 14, 768)
    np.testing.assert_allclose(recorded.digest(features), RECORDED["inception"], atol=2e-4)


def test_c3d_matches_pytorch(c3d_checkpoint):
    features = c3d.c3d(c3d_checkpoint)(recorded.picture(16, 32, 32)[None]).numpy()[0]
    np.testing.assert_allclose(recorded.digest(features), RECORDED["c3d"], rtol=1e-4, atol=1e-2)


def test_the_paper_model_has_the_shapes_of_table_2(c3d_checkpoint):
    model = zoo.create("cvs_fusion", c3d_weights=c3d_checkpoint)
    parts = StreamModel.of(model)
    clips = [keras.Input(stream.resampler.output.shape[1:]) for stream in parts.streams]
    assert [clip.shape[1:] for clip in clips] == [(16, 112, 112, 3), (1, 260, 260, 3)]
    features = [stream.network(clip) for stream, clip in zip(parts.streams, clips, strict=True)]
    assert [x.shape[1:] for x in features] == [(14, 14, 512), (14, 14, 768)]
    assert all(stream.frozen for stream in parts.streams)
    x, shapes = features, {}
    for layer in parts.decoder.layers[2:]:
        x = layer(x)
        shapes[layer.name] = x.shape[1:]
    assert {name: shape for name, shape in shapes.items() if name.startswith(("conv", "pos_map"))} == {
        "conv1": (12, 12, 512),
        "conv2": (10, 10, 512),
        "conv3": (8, 8, 1024),
        "conv4": (5, 5, 2048),
        "pos_map": (5, 5, 25),
    }


@pytest.mark.parametrize("k", [5, 3])
def test_an_enlarged_glimpse_gives_one_more_ring_of_cells(k):
    parts = StreamModel.of(zoo.create("cvs_fusion", k=k, widths=NARROW, c3d_width=2))
    sizes = [(s.resampler.frames, s.resampler.enlarged_size, s.resampler.enlarged_size, 3) for s in parts.streams]
    features = [stream.network(keras.Input(size)) for stream, size in zip(parts.streams, sizes, strict=True)]
    assert parts.decode(features).shape == (None, k + 2, k + 2, k * k)
    assert [stream.frozen for stream in parts.streams] == [False, True]


@pytest.mark.parametrize("name", ["zip.pth", "sequence.pth"])
def test_both_of_pytorchs_file_formats_are_read(name):
    arrays, base = read_arrays(recorded.DATA / name), np.arange(12).reshape(3, 4)
    np.testing.assert_array_equal(arrays["whole"], base)
    np.testing.assert_array_equal(arrays["turned"], base.T[1:])
    np.testing.assert_array_equal(arrays["half"], base)
    assert arrays["steps"] == 7


@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoints_code_is_not_run(tmp_path, zipped):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = tmp_path / "c3d.pth"
    path.write_bytes(pickle.dumps(Payload()))
    if zipped:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("archive/data.pkl", pickle.dumps({"state_dict": Payload()}))
    with pytest.raises(InputError, match="mkdir"):
        read_arrays(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["zip.pth", "sequence.pth"])
def test_a_cut_or_foreign_checkpoint_is_named(tmp_path, name):
    (tmp_path / name).write_bytes((recorded.DATA / name).read_bytes()[:-5])
    with pytest.raises(InputError, match=f"{name} is not a readable"):
        read_arrays(tmp_path / name)
    with pytest.raises(InputError, match=r"no conv1a\.conv\.weight"):
        c3d.c3d(recorded.DATA / name)


def test_a_backbone_comes_from_a_named_folder(tmp_path):
    with pytest.raises(InputError, match=r"Fetch https://huggingface\.co/timm/inception_v3"):
        inception.inception(tmp_path)
    (tmp_path / "model.safetensors").symlink_to(inception.BACKBONE.weights().file)
    assert inception.BACKBONE.weights(tmp_path).file.parent == tmp_path
