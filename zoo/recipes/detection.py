"""Boxes around the people, vehicles and animals in photos, by DETR (Carion et al., ECCV 2020).

Only this module needs the `recipes` extra.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from pano360.errors import InputError
from pano360.support.progress import progress
from tfrecords.photos.photo import Photo
from zoo.models.backbones.hub import Backbone

DETR = Backbone("facebook/detr-resnet-50")
PERSON = 1
OTHER_SUBJECTS = (*range(2, 10), *range(16, 26))
"""COCO's numbers for vehicles, from bicycle to boat, and for animals, from bird to giraffe."""
LONGER_SIDE = 512
MEAN, DEVIATION = 255 * np.array([0.485, 0.456, 0.406]), 255 * np.array([0.229, 0.224, 0.225])
LEAST_CONFIDENCE = 0.3
RENAMED = (
    (r"conv_encoder\.model\.conv1", "model.embedder.embedder.convolution"),
    (r"conv_encoder\.model\.bn1", "model.embedder.embedder.normalization"),
    (r"conv_encoder\.model\.layer(\d)", lambda found: f"model.encoder.stages.{int(found[1]) - 1}.layers"),
    (r"conv(\d)", lambda found: f"layer.{int(found[1]) - 1}.convolution"),
    (r"bn(\d)", lambda found: f"layer.{int(found[1]) - 1}.normalization"),
    (r"downsample\.0", "shortcut.convolution"),
    (r"downsample\.1", "shortcut.normalization"),
    (r"out_proj", "o_proj"),
    (r"fc(\d)", r"mlp.fc\1"),
)
"""From the checkpoint's names to those of the transformers library's own ResNet, which needs no timm or torchvision."""


def detect(photos: Sequence[Photo]) -> Iterator[np.ndarray]:
    """For each photo, a row for each subject: 1 for a person or else 0, confidence, left, top, right and bottom.

    The box runs from 0 to 1 across and down the photo.
    """
    detector = _detector()

    import torch

    for photo in progress("Subjects", len(photos), photos, unit="photo"):
        picture = photo.picture()
        scale = LONGER_SIDE / max(picture.shape)
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        pixels = torch.from_numpy((picture - MEAN) / DEVIATION).float().permute(2, 0, 1)
        with torch.inference_mode():
            found = detector(pixels[None])
        chances = found.logits[0].softmax(-1).numpy()
        person, other = chances[:, PERSON], chances[:, OTHER_SUBJECTS].sum(axis=1)
        centres, sizes = np.split(found.pred_boxes[0].numpy(), 2, axis=1)
        rows = np.column_stack([person > other, np.maximum(person, other), centres - sizes / 2, centres + sizes / 2])
        yield rows[rows[:, 1] >= LEAST_CONFIDENCE]


def _detector() -> Any:
    try:
        import safetensors.torch
        from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig
    except ImportError as error:
        raise InputError(f"Labelling subjects needs {error.name}: run pip install '.[recipes]' in a clone.") from error

    arrays = safetensors.torch.load_file(DETR.weights().file)
    for old, new in RENAMED:
        arrays = {re.sub(old, new, name): array for name, array in arrays.items()}
    config = DetrConfig(backbone_config=ResNetConfig(out_features=["stage4"]), num_labels=91)
    detector = DetrForObjectDetection(config)
    detector.load_state_dict({name: arrays[name] for name in detector.state_dict()})
    return detector.eval()
