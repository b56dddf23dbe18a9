"""Inputs that tests share with PyTorch, and the script that recorded what PyTorch makes of them.

Run `python tests/support/recorded.py` in an environment with torch and timm to write the files in tests/zoo/data.
"""

import json
from pathlib import Path

import numpy as np

DATA = Path(__file__).parents[1] / "zoo" / "data"
C3D_CHANNELS = {"conv1a": 64, "conv2a": 128, "conv3a": 256, "conv3b": 256, "conv4a": 512, "conv4b": 512}


def picture(*shape):
    """Waves of several sizes, different in each channel and frame, in 0..255."""
    grid = np.indices((*shape, 3), dtype=float)
    waves = sum(np.sin(np.tensordot(np.arange(1, len(grid) + 1) ** n % 7 / scale, grid, 1)) for n, scale in WAVES)
    return (127.5 + 42 * waves).astype(np.float32)


WAVES = ((1, 29.0), (2, 7.0), (4, 2.3))


def c3d_arrays():
    """Weights in the layout of mmaction2's C3D."""
    random, arrays, before = np.random.RandomState(0), {}, 3
    for name, after in C3D_CHANNELS.items():
        kernel = random.uniform(-1, 1, (after, before, 3, 3, 3)) * np.sqrt(6 / (27 * before))
        arrays[f"{name}.conv.weight"] = kernel.astype(np.float32)
        arrays[f"{name}.conv.bias"] = random.uniform(-1, 1, after).astype(np.float32)
        before = after
    return arrays


def digest(features):
    """A few figures of features (h, w, channels): the mean of each cell, and every 97th value of the last row."""
    return np.concatenate([features.mean(axis=-1).ravel(), features[-1].ravel()[::97]])


def record():
    import timm
    import torch
    from torch.nn import functional

    torch.set_grad_enabled(False)
    network, outputs = timm.create_model("inception_v3.tv_in1k", pretrained=True).eval(), []
    network.Mixed_6c.register_forward_hook(lambda module, inputs, output: outputs.append(output))
    network(torch.from_numpy(picture(260, 260) / 127.5 - 1).permute(2, 0, 1)[None])

    arrays = {name: torch.from_numpy(array) for name, array in c3d_arrays().items()}
    x = (torch.from_numpy(picture(16, 32, 32)) - torch.tensor([104, 117, 128])).permute(3, 0, 1, 2)[None]
    for name in C3D_CHANNELS:
        x = functional.conv3d(x, arrays[f"{name}.conv.weight"], arrays[f"{name}.conv.bias"], padding=1).relu()
        if pool := {"conv1a": (1, 2, 2), "conv2a": 2, "conv3b": 2}.get(name):
            x = functional.max_pool3d(x, pool)

    figures = {"inception": outputs[0][0], "c3d": x[0].mean(1)}
    figures = {name: digest(x.permute(1, 2, 0).double().numpy()).round(5).tolist() for name, x in figures.items()}
    versions = {"torch": torch.__version__, "timm": timm.__version__}
    (DATA / "features.json").write_text(json.dumps({"versions": versions, **figures}) + "\n")

    base = torch.arange(12.0).reshape(3, 4)
    tensors = {"whole": base, "turned": base.T[1:], "half": torch.nn.Parameter(base.half()), "steps": torch.tensor(7)}
    saved = {"meta": {"epoch": 3}, "state_dict": torch.nn.Linear(1, 1).state_dict() | tensors}
    torch.save(saved, DATA / "zip.pth")
    torch.save(saved, DATA / "sequence.pth", _use_new_zipfile_serialization=False)


if __name__ == "__main__":
    record()
