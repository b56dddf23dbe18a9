"""What a triplet record holds.

A record is the views of one segment or photo, best first. Its shard's part says what they are. Triplets are drawn
when the records are read, so a view is stored, and its features computed, once however many triplets use it.

    source   bytes          the file's name within its folder
    start    float          seconds into it
    stills   bytes, a view  JPEG of the middle frame, 352x264
    motions  bytes, a view  JPEG of 16 frames at 128x128, one below the other; of one frame, if nothing moves
"""

from collections.abc import Sequence

import numpy as np

from pano360.glimpses import CLIP_SIZE
from pano360.writing import encode_picture
from tfrecords.resizing import resized
from tfrecords.source import Record

KIND = "triplets"
FRAMES = 16
MOTION_SIDE = 128
VIEW_BYTES = {"still": 25_000, "moving": 85_000}

PROFESSIONAL, CASUAL, RANDOM, BAD_CROP = range(4)
RANKS = {
    "professional": (PROFESSIONAL, BAD_CROP),
    "casual": (CASUAL, BAD_CROP),
    "panoramas": (RANDOM,),
    "ranked": (PROFESSIONAL, CASUAL, RANDOM),
}
"""For each part, the ranks of a record's views. A `ranked` record is a whole triplet cut from one picture."""


def record(source: str, start: float, clips: Sequence[np.ndarray], quality: int) -> Record:
    """A record from each view's frames, (1 or 16, H, W, 3) RGB at 4:3."""
    strips = [np.concatenate([resized(frame, (MOTION_SIDE, MOTION_SIDE)) for frame in clip]) for clip in clips]
    return {
        "source": [source.encode(errors="surrogateescape")],
        "start": np.array([start], np.float32),
        "stills": [encode_picture(resized(clip[len(clip) // 2], CLIP_SIZE), ".jpg", quality) for clip in clips],
        "motions": [encode_picture(strip, ".jpg", quality) for strip in strips],
    }
