"""Recognises the reels and reports of releases 0.1.0 and 0.2.0, which carry no mark, by how they were encoded.

A plan beside a file is not proof enough: `--plan-only` can put one beside a user's own footage.
"""

from pathlib import Path

import av

from pano360.errors import InputError
from pano360.source.containers import open_container

_GENERATOR = b'<meta name="generator" content="zoo360">'
# x264 records its settings in the first frame. These are of the preset "veryfast" at CRF 20.
_X264_SETTINGS = (b" subme=2 ", b" crf=20.0 ")


def looks_like_ours(file: Path) -> bool:
    """Whether a page, a picture or a video begins as the ones that those releases wrote."""
    with file.open("rb") as stream:
        head = stream.read(1000)
    # In the pictures, pixel data follows the format's header at once. Cameras and editors put metadata between.
    match file.suffix.lower():
        case ".html":
            return _GENERATOR in head
        case ".jpg" | ".jpeg":
            return head[6:10] == b"JFIF" and head[20:22] == b"\xff\xdb"
        case ".png":
            return head[37:41] == b"IDAT"
        case _:
            return _is_encoded_as_a_reel(file)


def _is_encoded_as_a_reel(file: Path) -> bool:
    try:
        with open_container(file) as container:
            first_frame = bytes(next(container.demux(video=0)))
    except InputError, av.FFmpegError, IndexError, StopIteration:
        return False
    return all(setting in first_frame for setting in _X264_SETTINGS)
