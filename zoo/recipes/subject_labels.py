"""Where a photo's subjects and their heads are, from a detector's boxes and people's fixations.

The detector knows no heads. But a head touches the top of its person's box, and people look at its face.
"""

from dataclasses import dataclass

import numpy as np

from zoo.recipes.photo_features import GRID, Crop

SURE = 0.8
"""A box of less confidence is neither a subject nor background."""
LEAST_FIXATIONS = 4
GAZE_DEPTH = 0.62
"""People look at about the nose, which is this share of the way from a head's top to its chin."""
CELLS = np.array(GRID[::-1])
CENTRES = np.stack(np.meshgrid(np.arange(GRID[1]), np.arange(GRID[0])), axis=-1) + 0.5


@dataclass(frozen=True)
class SubjectLabel:
    """One subject in one view. Places and lengths are in cells of `GRID`, across and down.

    Attributes:
        box: Its top left and bottom right corners (2, 2).
        centre: Of the head, if that was found, or of a subject that is no person. `radius` goes with it.
    """

    is_person: bool
    is_sure: bool
    box: np.ndarray
    centre: np.ndarray | None
    radius: float

    @property
    def size(self) -> np.ndarray:
        return self.box[1] - self.box[0]

    def in_crop(self, crop: Crop) -> SubjectLabel:
        box = np.sort(crop.places(self.box / CELLS) * CELLS, axis=0)
        centre = None if self.centre is None else crop.places(self.centre / CELLS) * CELLS
        return SubjectLabel(self.is_person, self.is_sure, box, centre, self.radius / crop.side)

    def holds(self, places: np.ndarray) -> np.ndarray:
        return np.all((self.box[0] <= places) & (places <= self.box[1]), axis=-1)

    def centrality(self, places: np.ndarray) -> np.ndarray:
        """1 in the middle of the box, and 0 at its edge and outside."""
        return np.sqrt(np.prod(np.maximum(1 - ((2 * places - self.box.sum(axis=0)) / self.size) ** 2, 0), axis=-1))


def subjects_of(boxes: np.ndarray, fixations: np.ndarray) -> list[SubjectLabel]:
    """The subjects of a whole photo, largest first, from the rows of `zoo.recipes.detection.detect`."""
    subjects = []
    for is_person, confidence, *corners in boxes:
        box = np.reshape(corners, (2, 2)) * CELLS
        size = box[1] - box[0]
        centre, radius = _head(box, fixations * CELLS) if is_person else (box.mean(axis=0), np.sqrt(size.prod()) / 2)
        subjects.append(SubjectLabel(bool(is_person), confidence >= SURE, box, centre, radius))
    return sorted(subjects, key=lambda subject: -subject.size.prod())


def _head(box: np.ndarray, fixations: np.ndarray) -> tuple[np.ndarray | None, float]:
    """The centre and radius of a person's head: the mode of the fixations near the top of the box, by mean shift."""
    width, height = box[1] - box[0]
    scale = min(width, 0.8 * height)
    expected = np.array([box[:, 0].mean(), box[0, 1] + 0.25 * scale])
    prior = np.exp(-0.5 * np.sum(((fixations - expected) / [0.35 * width, 0.25 * scale]) ** 2, axis=1))
    candidates = fixations[prior > 0.1]
    if len(candidates) < LEAST_FIXATIONS:
        return None, 0.0
    bandwidth = max(0.12 * scale, 0.35)

    def nearness(places: np.ndarray) -> np.ndarray:
        return np.exp(-0.5 * np.sum((candidates - places[..., None, :]) ** 2, axis=-1) / bandwidth**2)

    centre = candidates[np.argmax(nearness(candidates) @ prior[prior > 0.1])]
    for _ in range(5):
        centre = np.average(candidates, axis=0, weights=nearness(centre))
    depth = centre[1] - box[0, 1]
    if nearness(centre).sum() < LEAST_FIXATIONS * 0.6 or not 0.1 * scale < depth < 0.6 * scale:
        return None, 0.0
    radius = depth / (2 * GAZE_DEPTH)
    return np.array([centre[0], box[0, 1] + radius]), radius


def owners(subjects: list[SubjectLabel], places: np.ndarray) -> np.ndarray:
    """The number of the sure subject that each place most likely shows, or -1."""
    claims = [np.full(places.shape[:-1], 1e-9)]
    for subject in subjects:
        claim = subject.centrality(places) / np.sqrt(subject.size.prod())
        if subject.is_person and subject.centre is not None:
            claim = claim + (np.linalg.norm(places - subject.centre, axis=-1) < max(subject.radius, 0.7))
        claims.append(claim * subject.is_sure)
    return np.argmax(claims, axis=0) - 1


def targets(subjects: list[SubjectLabel]) -> tuple[np.ndarray, np.ndarray]:
    """What the subject decoder should give on `GRID`, and the weight of each value, in the order of its channels.

    The targets of its three logits are chances. A weight of 0 means that nothing is known.
    """
    values, weights = np.zeros((2, *GRID, 8), np.float32)
    weights[..., :3] = 1
    for subject in subjects:
        # A box's corners are often background, and so may all of a doubtful box be.
        inside, kind = subject.holds(CENTRES), 0 if subject.is_person else 1
        weights[inside & (values[..., kind] == 0), kind] = 0.2 * subject.is_sure
        if subject.is_person and subject.centre is None:
            weights[inside & (CENTRES[..., 1] < subject.box[0, 1] + subject.size[0]), 2] = 0
        core = subject.is_sure & (subject.centrality(CENTRES) > 0.55)
        values[core, kind] = weights[core, kind] = 1
    owner = owners(subjects, CENTRES)
    for index, subject in enumerate(subjects):
        own = owner == index
        # A large subject has more cells, and should not count for many times as much.
        share = (subject.centrality(CENTRES) + 0.1) * 4 / np.sqrt(own.sum() + 1)
        values[own, 6:], weights[own, 6:] = np.log(subject.size), share[own, None]
        if subject.centre is None or not own.any():
            continue
        offsets = (subject.centre - CENTRES) * [1, -1]
        distances = np.linalg.norm(offsets, axis=-1)
        if subject.is_person:
            on_head = distances < max(subject.radius, 0.7)
            values[on_head, 0] = values[on_head, 2] = weights[on_head, 0] = weights[on_head, 2] = 1
            share = share + on_head * 2 / np.sqrt(on_head.sum() + 1)
        values[own, 3:5], values[own, 5] = np.arcsinh(offsets[own]), np.log(subject.radius)
        weights[own, 3:6] = share[own, None]
    return values, weights
