"""Opening unstitched footage, whose lenses may be in one picture, two tracks or two files."""

from contextlib import closing
from dataclasses import replace

import av

from pano360.errors import InputError
from pano360.layouts import Layout
from pano360.layouts.fisheyes import Fisheyes
from pano360.layouts.gopro import GoProFaces
from pano360.layouts.unstitched import MismatchError, could_hold_two_circles, find_lenses
from pano360.shapes import check_stored_size
from pano360.source.previews import TrackPreviews
from pano360.source.raw_files import RAW_SUFFIXES, is_raw, lens_files
from pano360.source.track import Track, probe

_LENGTH_SLACK = 1.0
"""Seconds by which one lens's recording may be longer than the other's."""


def open_unstitched(track: Track, first: av.VideoFrame, named: Fisheyes | GoProFaces | None) -> tuple[Track, Layout]:
    """The track with both lenses in it, and their layout. Raises `InputError` unless the pictures make a sphere.

    Args:
        first: The track's first frame.
        named: The lenses, if the user or a plan names them.
    """
    is_one_lens = isinstance(named, Fisheyes) and named.count == 1
    if not is_one_lens:
        track, first = _with_other_lens(track, first)
    if named is None:
        named = GoProFaces() if GoProFaces.of(track.size) and track.partner else Fisheyes(2)
    try:
        with closing(TrackPreviews(track, first)) as previews:
            return track, find_lenses(previews, named)
    except MismatchError as error:
        if is_raw(track.path) or track.partner:
            raise refusal(track, error.reason) from error
        raise


def refusal(track: Track, reason: str) -> InputError:
    """The error for a camera's raw file or a file with two tracks, given why it is not read as a clause about it."""
    if is_raw(track.path):
        program = RAW_SUFFIXES[track.path.suffix.lower()]
        return InputError(
            f"{track.path} is a raw camera file, and {reason}. Export it as equirectangular with {program} first."
        )
    return InputError(
        f"{track.path} has two video tracks, as raw files from two lenses do, but {reason}. Stitch it to "
        "equirectangular first; or, if its first track is a whole sphere, give --layout."
    )


def _with_other_lens(track: Track, first: av.VideoFrame) -> tuple[Track, av.VideoFrame]:
    """A track joined to its twin in the same file or in the other lens's, if it has one, and their first frame."""
    pair = lens_files(track.path)
    if track.twin_index is not None:
        parts = [(track, first), probe(track.path, track.twin_index)]
    elif pair and not could_hold_two_circles(track.size):
        if missing := next((path for path in pair if not path.exists()), None):
            raise refusal(track, f"holds one lens only: the other's file, {missing.name}, is not beside it")
        parts = [(track, first) if path == track.path else probe(path) for path in pair]
    else:
        return track, first

    (one, its_frame), (other, other_frame) = parts
    if one.size != other.size or abs(one.duration - other.duration) > _LENGTH_SLACK:
        raise refusal(track, "its two lenses' recordings differ in size or in length")
    if one.path == other.path:
        other = replace(other, origin=one.origin)
    joined = one.joined_to(other, is_below=GoProFaces.of((one.size[0], 2 * one.size[1])) is not None)
    check_stored_size(joined.path, joined.size)
    return joined, joined.join_frames(its_frame, other_frame)
