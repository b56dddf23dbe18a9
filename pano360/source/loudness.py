"""Loudness by ITU-R BS.1770, and a peak limiter: FFmpeg's filters, on stereo samples at 48 kHz."""

from fractions import Fraction

import av
import numpy as np
from av.filter import Graph

from pano360.source.sound_decoding import SAMPLE_RATE

SILENCE = -70.0
"""The LUFS below which BS.1770 counts sound as silence."""
_PEAK_LIMIT = 10 ** (-3 / 20)
"""3 dB below full scale, since AAC moves the peaks."""


class LoudnessMeter:
    """Measures the sound that is added to it, in LUFS.

    Attributes:
        integrated: The gated loudness of all the sound so far, or `SILENCE` if that is under 0.4 s.
    """

    def __init__(self) -> None:
        self._filter = _StereoFilter("ebur128", "metadata=1:framelog=quiet")
        self.integrated = SILENCE

    def add(self, samples: np.ndarray) -> list[float]:
        """Take float32 (2, n). For each 0.1 s that it completes, gives the loudness of the 0.4 s that end there."""
        readings = [frame.metadata for frame in self._filter.run(samples)]
        if readings:
            self.integrated = max(SILENCE, float(readings[-1]["lavfi.r128.I"]))
        return [max(SILENCE, float(reading["lavfi.r128.M"])) for reading in readings]


class Limiter:
    """Turns peaks down so that they do not clip. All that goes in comes out, in step, but the last 5 ms wait."""

    def __init__(self) -> None:
        self._filter = _StereoFilter("alimiter", f"limit={_PEAK_LIMIT}:attack=5:release=50:level=0:latency=1")

    def run(self, samples: np.ndarray | None) -> list[np.ndarray]:
        """Take float32 (2, n), or None at the end, and give the pieces that are ready."""
        return [frame.to_ndarray() for frame in self._filter.run(samples)]


def stereo_frame(samples: np.ndarray, position: int) -> av.AudioFrame:
    """Float32 (2, n) as a frame that starts at the sample `position`."""
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", "stereo")
    frame.sample_rate, frame.time_base, frame.pts = SAMPLE_RATE, Fraction(1, SAMPLE_RATE), position
    return frame


class _StereoFilter:
    def __init__(self, name: str, options: str) -> None:
        self._position = 0
        self._graph = graph = Graph()
        graph.threads = 1
        tick = Fraction(1, SAMPLE_RATE)
        source = graph.add_abuffer(sample_rate=SAMPLE_RATE, format="fltp", layout="stereo", time_base=tick)
        graph.link_nodes(source, graph.add(name, options), graph.add("aformat", "fltp"), graph.add("abuffersink"))
        graph.configure()

    def run(self, samples: np.ndarray | None) -> list[av.AudioFrame]:
        if samples is None:
            self._graph.push(None)
        else:
            self._graph.push(stereo_frame(samples, self._position))
            self._position += samples.shape[1]
        frames: list[av.AudioFrame] = []
        while True:
            try:
                frame = self._graph.pull()
            except av.BlockingIOError, av.EOFError:
                return frames
            assert isinstance(frame, av.AudioFrame)
            frames.append(frame)
