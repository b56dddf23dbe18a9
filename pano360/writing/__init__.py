"""Encoders of videos and pictures, and the 360 tags that they write."""

from pano360.writing.encoders import X264_OPTIONS, encode_picture, write_picture, write_video

__all__ = ["X264_OPTIONS", "encode_picture", "write_picture", "write_video"]
