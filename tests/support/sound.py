"""Generated sound, and clips with any audio tracks and spatial audio tags."""

import struct

import av
import numpy as np
from support.videos import scene

from pano360.coordinates import to_vectors
from pano360.layouts import boxes


def noise(seconds, seed=0, level=0.05):
    """White noise of this RMS level, as (samples,)."""
    return np.random.default_rng(seed).normal(0, level, round(seconds * 48000)).astype(np.float32)


def ambix(signal, yaw, pitch=0):
    """W, Y, Z and X of a signal that comes from one direction."""
    right, up, forward = to_vectors(yaw, pitch)
    return np.outer([1, -right, up, forward], signal).astype(np.float32)


def sa3d(channel_map):
    """A first-order spatial audio box, with the head-locked flag if there are six channels."""
    count = len(channel_map)
    return boxes.box(b"SA3D", struct.pack(f">BBIBBI{count}I", 0, 0x80 * (count == 6), 1, 0, 0, count, *channel_map))


def clip_with_tracks(path, *tracks, metadata=None):
    """A small sphere with audio tracks, each (codec, layout, samples) and then, for MP4 or MOV, maybe a box."""
    with av.open(str(path), "w") as container:
        container.metadata.update(metadata or {})
        video = container.add_stream("libx264", 10, width=64, height=32, options={"preset": "ultrafast"})
        streams = [container.add_stream(codec, 48000, layout=layout) for codec, layout, *_ in tracks]
        for stream, (codec, layout, *_) in zip(streams, tracks, strict=True):
            if codec == "libopus":
                stream.codec_context.options = {"mapping_family": "2" if "ambisonic" in layout else "255"}
        for _ in range(tracks[0][2].shape[1] // 4800 if tracks else 1):
            container.mux(video.encode(av.VideoFrame.from_ndarray(np.array(scene((64, 32))), "rgb24")))
        container.mux(video.encode(None))
        for stream, (_, layout, samples, *_) in zip(streams, tracks, strict=True):
            for first in range(0, samples.shape[1], 4800):
                interleaved = np.float32(samples[:, first : first + 4800]).T.reshape(1, -1)
                block = av.AudioFrame.from_ndarray(np.ascontiguousarray(interleaved), "flt", layout)
                block.sample_rate, block.pts = 48000, first
                container.mux(stream.encode(block))
            container.mux(stream.encode(None))
    for number, track in enumerate(tracks, 1):
        for box in track[3:]:
            _add_to_sample_entry(path, number, box)
    return path


def _add_to_sample_entry(path, track, box):
    data = bytearray(path.read_bytes())
    starts = [data.rindex(b"moov") - 4]
    position = starts[0]
    for _ in range(track + 1):
        position = data.index(b"trak", position + 1)
    starts += [data.index(kind, position) - 4 for kind in (b"trak", b"mdia", b"minf", b"stbl", b"stsd")]
    starts.append(starts[-1] + 16)
    end = starts[-1] + int.from_bytes(data[starts[-1] :][:4])
    for start in starts:
        data[start : start + 4] = (int.from_bytes(data[start : start + 4]) + len(box)).to_bytes(4)
    path.write_bytes(data[:end] + box + data[end:])
