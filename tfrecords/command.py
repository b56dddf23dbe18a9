"""What the record builders' command lines share."""

import argparse
import shlex

from pano360.errors import InputError
from tfrecords.manifest import TRAIN, VALIDATION, Manifest


def share(text: str) -> float:
    """Parse an argument that is a fraction, at least 0 and below 1."""
    if not 0 <= float(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not at least 0 and below 1")
    return float(text)


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    """Add --out, --validation and --beam."""
    parser.add_argument("--out", required=True, metavar="DIR", help="a new folder for the records")
    parser.add_argument(
        "--validation", type=share, default=0.15, metavar="SHARE", help="share of sources held out (0.15)"
    )
    parser.add_argument(
        "--beam",
        nargs="?",
        const=[],
        type=shlex.split,
        metavar="FLAGS",
        help='build on Apache Beam, as in --beam="--runner=FlinkRunner --flink_master=HOST:PORT"',
    )


def summary(manifest: Manifest) -> str:
    """A table of the records by part and split."""
    lines = [f"{manifest.folder}: {manifest.kind} records", f"{'':14}{TRAIN:>8}{VALIDATION:>12}{'sources':>9}"]
    for part in dict.fromkeys(shard.part for shard in manifest.shards):
        sources = sum(len(shard.sources) for shard in manifest.select(part=part))
        lines.append(f"{part:14}{manifest.count(TRAIN, part):8}{manifest.count(VALIDATION, part):12}{sources:9}")
    return "\n".join(lines + [f"Not read: {line}" for line in manifest.unreadable])


def report(manifest: Manifest) -> None:
    """Print what was built. A source that could not be read makes the command fail, with the rest kept."""
    print(summary(manifest))
    if count := len(manifest.unreadable):
        raise InputError(f"{count} of the sources could not be read. {manifest.folder} holds all the others.")
