"""Whether a plan file may be replaced. Its `source` and `checksum` fields stand for the mark of other outputs."""

from pathlib import Path

from pano360.errors import InputError
from pano360.plan.file import Plan, checksum
from pano360.plan.strict_json import read_json
from pano360.support.outputs import PathLike
from pano360.support.provenance import Mark, check_ours

PLAN = "plan"
"""The kind in a plan's `Mark`."""


def plan_mark(path: Path) -> Mark:
    """The mark of the file at `path`, read as a plan. It lists no source that is not where the plan says.

    Only a plan that was saved as replaceable, and whose values are unchanged, counts as not edited.
    """
    try:
        plan = Plan.load(path)
    except InputError:
        return Mark(PLAN, frozenset(), edited=True)
    data = read_json(path)
    saved_checksum = data.pop("checksum", None)
    present = [source for source in plan.sources if source.is_file()]
    return Mark(PLAN, Mark.of(PLAN, present).sources, edited=saved_checksum != checksum(data))


def check_replaceable(path: PathLike) -> None:
    """Raise `OutputError` if a file at `path` is anything but a plan saved as replaceable, and unchanged since."""
    mark = plan_mark(Path(path))
    check_ours(Path(path), mark, read=lambda _: mark)
