"""Which view is which, and how triplets are drawn. It needs only the manifest."""

from dataclasses import dataclass

import numpy as np

from pano360.errors import InputError
from tfrecords.manifest import Manifest
from tfrecords.triplets.schema import CASUAL, PROFESSIONAL, RANDOM, RANKS


@dataclass(frozen=True)
class ViewIndex:
    """The views of one split, numbered in the order in which `reading.views` gives them.

    Attributes:
        parts: For each part, the views (records, views in a record) of its records.
        ranks: Each view's rank.
        sources: Each view's source, as a number.
    """

    parts: dict[str, np.ndarray]
    ranks: np.ndarray
    sources: np.ndarray

    @classmethod
    def of(cls, manifest: Manifest, split: str | None) -> ViewIndex:
        parts: dict[str, list[int]] = {part: [] for part in RANKS}
        ranks: list[int] = []
        sources: list[int] = []
        counts = [(shard.part, count) for shard in manifest.select(split) for count in shard.sources.values()]
        for source, (part, count) in enumerate(counts):
            parts[part] += range(len(ranks), len(ranks) + count * len(RANKS[part]))
            ranks += RANKS[part] * count
            sources += [source] * (count * len(RANKS[part]))
        rows = {part: np.array(views, np.int64).reshape(-1, len(RANKS[part])) for part, views in parts.items()}
        return cls(rows, np.array(ranks, np.int64), np.array(sources, np.int64))

    def __len__(self) -> int:
        return len(self.ranks)

    @property
    def has_triplets(self) -> bool:
        return CASUAL in self.ranks

    @property
    def crop_pairs(self) -> np.ndarray:
        """The better and the worse view (n, 2) of every two that were cut from one frame."""
        pairs = [rows[:, [a, b]] for rows in self.parts.values() for b in range(rows.shape[1]) for a in range(b)]
        return np.concatenate(pairs)

    def draw(self, seed: int, pairwise: bool, bad_crops: bool) -> np.ndarray:
        """One shuffled epoch: rows of professional, casual and negative views, or of positive and negative.

        Every positive comes once, and the smaller classes repeat. With `bad_crops`, half of the negatives are the
        badly framed crop of one of the row's own positives, so that a positive's look alone earns nothing.
        """
        if PROFESSIONAL not in self.ranks or RANDOM not in self.ranks:
            raise InputError("Training needs professional and 360 footage, and these records lack one of them.")
        random = np.random.default_rng(seed)
        professional, casual, ranked = (self.parts[part] for part in ("professional", "casual", "ranked"))

        def cycle(rows: np.ndarray, count: int) -> np.ndarray:
            return np.resize(random.permutation(rows), (count, rows.shape[1]))

        if pairwise:
            positives = np.concatenate([professional, casual])[:, None]
            ranked = np.concatenate([ranked[:, [PROFESSIONAL, RANDOM]], ranked[:, [CASUAL, RANDOM]]])
        else:
            count = max(len(professional), len(casual))
            positives = np.stack([cycle(professional, count), cycle(casual, count)], axis=1)
        count, members = positives.shape[:2]
        cropped = random.random(count) < (0.5 if bad_crops else 0.0)
        negatives = positives[np.arange(count), random.integers(members, size=count), 1]
        negatives[~cropped] = cycle(self.parts["panoramas"], int(np.sum(~cropped)))[:, 0]
        return random.permutation(np.concatenate([np.column_stack([positives[..., 0], negatives]), ranked]))
