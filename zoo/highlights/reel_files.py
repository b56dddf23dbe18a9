"""The files of a reel, and which files at their names may be replaced."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pano360.plan import Plan
from pano360.plan.replacing import PLAN, plan_mark
from pano360.rendering import check_output, render
from pano360.rendering.renderer import REEL, open_sources
from pano360.shapes import Size
from pano360.source import Source
from pano360.support.outputs import PathLike, check_file
from pano360.support.provenance import Mark, check_ours, read_mark
from zoo.highlights.inputs import Inputs
from zoo.highlights.unmarked import looks_like_ours

REPORT = "report"
"""The kind in a report's `Mark`."""


@dataclass(frozen=True)
class ReelFiles:
    """A reel's video or picture, with its plan and its report beside it."""

    reel: Path

    @classmethod
    def of(cls, inputs: Inputs, out: PathLike | None) -> ReelFiles:
        """The files at `out`, or else under the default name in the current folder."""
        out = out or cls.default_name(inputs)
        check_file(out, [source.path for source in inputs.sources])
        return cls(Path(out))

    @staticmethod
    def default_name(inputs: Inputs) -> str:
        """After the one file or folder that was given."""
        first, *others = inputs.given
        stem = "highlights" if others else first.resolve().name if first.is_dir() else first.stem
        is_one_still = len(inputs.sources) == 1 and inputs.sources[0].is_still
        return stem + (".view.jpg" if is_one_still else ".reel.mp4")

    @property
    def plan(self) -> Path:
        return self.reel.with_suffix(".json")

    @property
    def report(self) -> Path:
        return self.reel.with_suffix(".html")

    def check(self, sources: Sequence[Source], plan_only: bool, overwrite: bool) -> None:
        """Refuse files that cannot be written and, without `overwrite`, any but our earlier ones for these sources."""
        paths, kinds = [source.path for source in sources], {self.plan: PLAN}
        if not plan_only:
            check_output(self.reel, *sources)
            kinds = {self.reel: REEL, self.plan: PLAN, self.report: REPORT}
        for file in kinds:
            check_file(file, paths)
        if not overwrite and any(file.exists() for file in kinds):
            fingerprints = Mark.of(REEL, paths).sources
            for file, kind in kinds.items():
                check_ours(file, Mark(kind, fingerprints), self.mark_of)

    def are_done(self, sources: Sequence[Source], plan_only: bool) -> bool:
        """Whether the reel, or with `plan_only` the plan, is there and was made from these sources."""
        file = self.plan if plan_only else self.reel
        mark = self.mark_of(file) if file.is_file() else None
        return mark is not None and mark.sources == Mark.of(REEL, [source.path for source in sources]).sources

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
        check_output(out, *open_sources(plan))
        files, mark = ReelFiles(Path(out)), Mark.of(REEL, plan.sources)
        old = files.mark_of(files.reel)
        if old and old.sources & mark.sources and files.plan.resolve() == Path(plan_file).resolve():
            mark = replace(mark, sources=old.sources)  # The reel's own plan was edited, and may have lost a source.
        check_ours(files.reel, mark, files.mark_of)
    return render(plan, out, aspect, size)
