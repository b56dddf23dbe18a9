"""What the transformers library's DINOv2-small makes of a test picture.

Run `python -m support.recorded_dinov2` from tests/, in an environment with torch and transformers, to record it again.
"""

import json

import numpy as np
from support.recorded import DATA, digest, picture
from support.recorded_mobilenet import DEVIATION, MEAN

FILE = DATA / "dinov2.json"
GRID = (4, 6)
PICTURE = picture(14 * GRID[0], 14 * GRID[1]).astype(np.uint8)


def record():
    import torch
    import transformers

    network = transformers.AutoModel.from_pretrained("facebook/dinov2-small").eval()
    with torch.no_grad():
        pixels = torch.from_numpy((PICTURE - MEAN) / DEVIATION).float().permute(2, 0, 1)[None]
        states = network(pixels, output_hidden_states=True).hidden_states
    kept = [torch.nn.functional.layer_norm(states[index][0, 1:], (384,), eps=1e-6) for index in (4, 8, 12)]
    figures = digest(torch.cat(kept, -1).reshape(*GRID, -1).double().numpy()).round(4).tolist()
    FILE.write_text(json.dumps({"transformers": transformers.__version__, "features": figures}) + "\n")


if __name__ == "__main__":
    record()
