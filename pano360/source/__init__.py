"""Opening and decoding videos and pictures: containers, colour and sound."""

from typing import TYPE_CHECKING

from pano360.support.lazy import lazy_attributes

if TYPE_CHECKING:
    from pano360.source.opening import PICTURE_SUFFIXES, VIDEO_SUFFIXES, Source, media_files, open_flat, open_source

__all__ = ["PICTURE_SUFFIXES", "VIDEO_SUFFIXES", "Source", "media_files", "open_flat", "open_source"]

__getattr__ = lazy_attributes(
    __name__,
    {
        "PICTURE_SUFFIXES": "pano360.source.opening",
        "Source": "pano360.source.opening",
        "VIDEO_SUFFIXES": "pano360.source.opening",
        "media_files": "pano360.source.opening",
        "open_flat": "pano360.source.opening",
        "open_source": "pano360.source.opening",
    },
)
