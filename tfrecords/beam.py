"""Runs shard jobs on Apache Beam."""

from collections.abc import Sequence

from pano360.errors import InputError
from tfrecords.shards import ShardJob

DEFAULT_RUNNER = "--runner=FnApiRunner"
"""Beam's in-process runner. Its own default, Prism, first downloads a binary."""


def run_on_beam(jobs: Sequence[ShardJob], options: Sequence[str]) -> None:
    """`options` are a pipeline's command-line flags. Workers need zoo360, and access to the same paths."""
    try:
        import apache_beam as beam
    except ImportError as error:
        raise InputError('--beam needs Apache Beam. Install zoo360 with its "beam" extra.') from error

    with beam.Pipeline(argv=[DEFAULT_RUNNER, *options]) as pipeline:
        pipeline | beam.Create(jobs) | beam.Reshuffle() | beam.Map(_run)


def _run(job: ShardJob) -> None:
    job.run()
