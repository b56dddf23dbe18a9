"""Deciding a file's layout."""

import av

from pano360.errors import InputError
from pano360.layouts import Layout
from pano360.track import Track


def find_layout(track: Track, first: av.VideoFrame, chosen: Layout | None) -> Layout:
    """The layout that the user chose, or else equirectangular."""
    return chosen or Layout()


def check_flat(track: Track, first: av.VideoFrame) -> None:
    """Raise `InputError` if the file is tagged as a sphere."""
    if track.spherical:
        raise InputError(f"{track.path} is tagged as 360 footage. Move it to the folder of panoramas.")
