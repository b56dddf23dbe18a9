"""Training data as sharded TFRecords: schemas, builders, importers and `tf.data` readers."""

from tfrecords.manifest import Manifest, read_manifest

__all__ = ["Manifest", "read_manifest"]
