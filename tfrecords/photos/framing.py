"""Three crops of one photo, ranked by how well each frames the fixations.

They share their size and their source, so a model can tell them apart by nothing but framing.
"""

import numpy as np

from pano360.glimpses import ASPECT

SCALES = (0.5, 0.7)
"""A crop's width, as a share of the widest 4:3 crop."""
CANDIDATES = 48


def framing(places: np.ndarray) -> np.ndarray:
    """How well a frame holds gaze at places (..., 2), from -1 to 1 across and down: 1 in the centre, 0 outside.

    With c the cosine of the angle from the middle of a 90-degree view, it is c ** 4. A pixel's solid angle goes as
    c ** 3, which would only count the gaze in a view of the sphere. The last factor centres a lone subject.
    """
    x, y = np.moveaxis(places, -1, 0)
    return (np.abs(places).max(axis=-1) < 1) / (1 + x**2 + (y / ASPECT) ** 2) ** 2


def ranked_crops(picture: np.ndarray, fixations: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """The best of some random crops, a middling one and a poor one."""
    size = np.array(picture.shape[1::-1])
    width = random.uniform(*SCALES) * min(size[0], size[1] * ASPECT)
    crop = np.maximum(np.rint([width, width / ASPECT]).astype(int), 1)
    corners = random.integers(0, size - crop + 1, (CANDIDATES, 2))
    quality = framing(2 * (fixations * size - corners[:, None]) / crop - 1).sum(axis=1)
    order = np.argsort(quality, kind="stable")
    # The very worst crop is nearly always a corner, so the poor one is any of the worst quarter.
    best, poor = order[-1], order[random.integers(CANDIDATES // 4)]
    middling = np.argmin(np.abs(quality - (quality[best] + quality[poor]) / 2))
    return [picture[top : top + crop[1], left : left + crop[0]] for left, top in corners[[best, middling, poor]]]
