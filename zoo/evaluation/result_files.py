"""An evaluation's files, and which files at their names may be replaced."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pano360.support.outputs import PathLike, check_file, check_folder
from pano360.support.provenance import Mark, check_ours, marked_file
from tfrecords.manifest import FILE_NAME, is_remote, read_manifest

EVALUATION = "evaluation"
"""The kind in the `Mark` of an evaluation's files."""


@dataclass(frozen=True)
class ResultFolder:
    """Where an evaluation is written. Without `overwrite`, only an evaluation on the same ground truth is replaced."""

    folder: Path
    mark: Mark
    overwrite: bool = False

    def check(self, *names: str) -> None:
        """Raise `OutputError` if one of these files cannot be written, or may not be replaced."""
        check_folder(self.folder)
        for name in names:
            check_file(self.folder / name)
            if not self.overwrite:
                check_ours(self.folder / name, self.mark)

    def write(self, files: Mapping[str, bytes]) -> list[Path]:
        """Check all these files, then write each with its content."""
        self.check(*files)
        for name, content in files.items():
            with marked_file(self.folder / name, self.mark) as partial:
                partial.write_bytes(content)
        return [self.folder / name for name in files]


def mark_of_records(folder: PathLike) -> Mark:
    """The mark of an evaluation on records. Their manifest holds a digest of every shard."""
    if is_remote(folder):
        return Mark(EVALUATION, frozenset({read_manifest(folder).identity}))
    return Mark.of(EVALUATION, [Path(folder, FILE_NAME)])


def mark_of_annotations(annotations: PathLike) -> Mark:
    """The mark of an evaluation on a file of annotations, or on a folder of them as VIDEO/ANNOTATOR.json."""
    path = Path(annotations)
    files = path.glob("[!.]*/[!.]*.json") if path.is_dir() else [path]
    return Mark.of(EVALUATION, [file for file in files if file.is_file()])
