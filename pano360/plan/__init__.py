"""The plan of a reel, and its file."""

from pano360.plan.file import REEL_LOUDNESS, Plan
from pano360.plan.replacing import check_replaceable
from pano360.plan.shots import Keyframe, Shot

__all__ = ["REEL_LOUDNESS", "Keyframe", "Plan", "Shot", "check_replaceable"]
