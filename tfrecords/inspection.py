"""A contact sheet of a folder of records."""

import math
import pkgutil

import cv2
import numpy as np

from tfrecords.manifest import Manifest

PICTURES = 48
SHEET_WIDTH = 1536


def contact_sheet(manifest: Manifest) -> np.ndarray:
    """An RGB picture of some of the records."""
    preview = pkgutil.resolve_name(f"tfrecords.{manifest.kind}.preview:pictures")
    pictures = preview(manifest, PICTURES)
    columns = min(8, math.ceil(math.sqrt(len(pictures)) / 2) * 2)
    width = SHEET_WIDTH // columns
    height = round(width * pictures[0].shape[0] / pictures[0].shape[1])
    sheet = np.zeros((math.ceil(len(pictures) / columns), height, columns, width, 3), np.uint8)
    for index, picture in enumerate(pictures):
        tile = cv2.resize(picture, (width - 2, height - 2), interpolation=cv2.INTER_AREA)
        sheet[index // columns, 1:-1, index % columns, 1:-1] = tile
    return sheet.reshape(-1, columns * width, 3)
