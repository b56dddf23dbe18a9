"""The plan of a reel, and its file."""

from pano360.plan.file import Keyframe, Plan, Shot
from pano360.plan.replacing import check_replaceable

__all__ = ["Keyframe", "Plan", "Shot", "check_replaceable"]
