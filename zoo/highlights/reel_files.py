"""The files of a reel, and which files at their names may be replaced."""

from dataclasses import dataclass, replace
from pathlib import Path

from pano360.plan import Plan
from pano360.plan.replacing import PLAN, plan_mark
from pano360.rendering import check_output, render
from pano360.rendering.renderer import REEL
from pano360.shapes import Size
from pano360.source import Source, open_source
from pano360.support.outputs import PathLike, check_file
from pano360.support.provenance import Mark, check_ours, read_mark
from zoo.highlights.unmarked import looks_like_ours

REPORT = "report"
"""The kind in a report's `Mark`."""


@dataclass(frozen=True)
class ReelFiles:
    """A reel's video or picture, with its plan and its report beside it."""

    reel: Path

    @classmethod
    def of(cls, source: Source, out: PathLike | None) -> "ReelFiles":
        """The files at `out`, or else under the source's name in the current folder."""
        out = out or source.path.stem + (".view.jpg" if source.is_still else ".reel.mp4")
        check_file(out, [source.path])
        return cls(Path(out))

    @property
    def plan(self) -> Path:
        return self.reel.with_suffix(".json")

    @property
    def report(self) -> Path:
        return self.reel.with_suffix(".html")

    def check(self, source: Source, plan_only: bool, overwrite: bool) -> None:
        """Refuse files that cannot be written and, without `overwrite`, any but our earlier ones for this source."""
        kinds = {self.plan: PLAN}
        if not plan_only:
            check_output(self.reel, source)
            kinds = {self.reel: REEL, self.plan: PLAN, self.report: REPORT}
        sources = Mark.of(REEL, [source.path]).sources
        for file, kind in kinds.items():
            check_file(file, [source.path])
            if not overwrite:
                check_ours(file, Mark(kind, sources), self.mark_of)

    def mark_of(self, file: Path) -> Mark | None:
        """The mark of one of the three files."""
        if file == self.plan:
            mark = plan_mark(file)
            if mark.sources:
                return mark
            # The plan's source has been moved or deleted, so only the report can tell which footage it was.
            report = read_mark(self.report) if self.report.is_file() else None
            return replace(mark, sources=report.sources if report else frozenset({"unknown"}))
        return read_mark(file) or self._mark_from_plan(file)

    def _mark_from_plan(self, file: Path) -> Mark | None:
        """A reel or a report from before files were marked is known by the plan beside it."""
        sources = plan_mark(self.plan).sources
        if not sources or not looks_like_ours(file):
            return None
        return Mark(REPORT if file == self.report else REEL, sources)


def render_reel(
    plan_file: PathLike, out: PathLike, aspect: str | None = None, size: Size | None = None, overwrite: bool = False
) -> Path:
    """Render a plan file as `pano360.render` does. Without `overwrite`, replace only a reel of the same source."""
    check_file(out, [plan_file])
    plan = Plan.load(plan_file)
    if not overwrite and Path(out).exists():
        source = open_source(plan.source, plan.layout)
        check_output(out, source)
        check_ours(Path(out), Mark.of(REEL, [source.path]), ReelFiles(Path(out)).mark_of)
    return render(plan, out, aspect, size)
