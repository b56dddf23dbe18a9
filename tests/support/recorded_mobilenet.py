"""What timm's MobileNetV3-small makes of a test picture.

Run `python -m support.recorded_mobilenet` from tests/, in an environment with torch and timm, to record it again.
"""

import json

import numpy as np
from support.recorded import DATA, digest, picture

FILE = DATA / "mobilenet.json"
SIDE = 129
"""On an odd side, TensorFlow pads as PyTorch does."""
MEAN, DEVIATION = 255 * np.array([0.485, 0.456, 0.406]), 255 * np.array([0.229, 0.224, 0.225])


def record():
    import timm
    import torch

    network, ends = timm.create_model("mobilenetv3_small_100.lamb_in1k", pretrained=True).eval(), []
    for stage in network.blocks:
        stage.register_forward_hook(lambda module, inputs, output: ends.append(output[0].permute(1, 2, 0).numpy()))
    with torch.no_grad():
        network(torch.from_numpy((picture(SIDE, SIDE) - MEAN) / DEVIATION).float().permute(2, 0, 1)[None])
    features = ends[1], np.concatenate(ends[2:4], axis=-1), ends[4]
    figures = [digest(values.astype(float)).round(4).tolist() for values in features]
    FILE.write_text(json.dumps({"timm": timm.__version__, "features": figures}) + "\n")


if __name__ == "__main__":
    record()
