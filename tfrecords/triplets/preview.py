"""Pictures of triplet records, for a contact sheet."""

import dataclasses

import numpy as np

from tfrecords.manifest import Manifest, Shard
from tfrecords.triplets.index import ViewIndex
from tfrecords.triplets.reading import decode_clip, views


def pictures(manifest: Manifest, count: int) -> list[np.ndarray]:
    """Up to `count` stills, part after part, with the views of one record side by side, best first."""
    parts = {part: rows for part, rows in ViewIndex.of(manifest, None).parts.items() if len(rows)}
    stills = []
    for part, rows in parts.items():
        # The first records of evenly spread shards show the most sources for the least reading.
        shards, wanted = manifest.select(part=part), max(1, count // len(parts) // rows.shape[1])
        chosen = shards[:: max(1, len(shards) // wanted)][:wanted]
        for shard in chosen:
            stills += first_stills(manifest, shard, wanted // len(chosen) * rows.shape[1])
    return stills


def first_stills(manifest: Manifest, shard: Shard, count: int) -> list[np.ndarray]:
    """The stills of a shard's first views."""
    taken = views(dataclasses.replace(manifest, shards=(shard,))).take(count)
    return [decode_clip(view, frames=1)[0].numpy() for view in taken]
