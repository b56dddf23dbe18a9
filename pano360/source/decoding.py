"""Frames by timestamp: seeking, skipping what is not shown, and noticing damage."""

import itertools
import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Self

import av
from av.container import InputContainer

from pano360.source.containers import damaged, decoder_options, open_container, packets
from pano360.source.nal_units import is_below_top_layer
from pano360.source.stills import read_still
from pano360.source.track import Track

SLACK = 1e-3
"""Times this close are the same: Matroska and people both round to milliseconds."""


@dataclass(frozen=True)
class DecodedFrame:
    """A decoded picture, and when it is first shown."""

    time: float
    picture: av.VideoFrame


class Demuxer:
    """A track's packets, from any keyframe on."""

    def __init__(self, track: Track) -> None:
        self.track = track
        self._container: InputContainer | None = None
        self._is_at_start = True

    @property
    def stream(self) -> av.VideoStream:
        """The track in the file, which is opened on first use."""
        if self._container is None:
            self._container, self._is_at_start = open_container(self.track.path), True
            self._stream = next(item for item in self._container.streams.video if item.index == self.track.index)
            self._stream.codec_context.thread_type = "AUTO"
            self._stream.codec_context.options = decoder_options(self._stream.codec_context.name)
        return self._stream

    def time(self, stamp: int | None) -> float:
        """A timestamp as seconds from the first frame."""
        return 0.0 if stamp is None else round(stamp * self.track.tick - self.track.origin, 6)

    def packet_time(self, packet: av.Packet) -> float:
        """When a packet is shown or, in containers that do not say, decoded."""
        return self.time(packet.dts if packet.pts is None else packet.pts)

    def packets(self, time: float) -> Iterator[av.Packet]:
        """Packets from a keyframe at or before `time`."""
        # Containers seek by decoding time, or only roughly, so they can land late.
        target, retreat = time + SLACK, 0.25
        while target > SLACK:
            rest = self._read()
            assert self._container is not None
            try:
                self._container.seek(self._stamp(target), stream=self.stream)
            except av.FFmpegError:
                break
            first = next((packet for packet in rest if packet.is_keyframe), None)
            if first is not None and self.packet_time(first) <= time + SLACK:
                return itertools.chain([first], rest)
            target, retreat = target - retreat, 2 * retreat
        if not self._is_at_start:
            self.close()
        # A recording can begin with frames whose keyframe it missed.
        return itertools.dropwhile(lambda packet: not packet.is_keyframe, self._read())

    def keyframe_before(self, time: float) -> float:
        """About when the last keyframe up to `time` is, by the index. Without one, two seconds earlier."""
        entries = self.stream.index_entries
        index = entries.search_timestamp(self._stamp(time)) if len(entries) > 1 else -1
        return time - 2 if index < 0 else self.time(entries[index].timestamp)

    def close(self) -> None:
        if self._container is not None:
            self._container.close()
        self._container = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _stamp(self, time: float) -> int:
        return round((time + self.track.origin) / self.track.tick)

    def _read(self) -> Iterator[av.Packet]:
        stream, self._is_at_start = self.stream, False
        assert self._container is not None
        return packets(self._container, stream, self.track.path, self.track.origin)


class Decoder(Demuxer):
    """Random access to frames, cheapest when the times asked for increase. A still has one frame.

    Example:
        with Decoder(track) as decoder:
            frame = decoder.at(12.5)
    """

    def __init__(self, track: Track) -> None:
        super().__init__(track)
        self._frames: Iterator[DecodedFrame] = iter(())
        self._current: DecodedFrame | None = None
        self._wanted = 0.0
        self.following: DecodedFrame | None = None
        """The frame after the last one returned, without its partner."""
        self._partner = Decoder(track.partner) if track.partner else None

    def at(self, time: float) -> DecodedFrame:
        """The frame that is on screen at `time`."""
        self._wanted = time = max(time, 0.0)
        current = self._current
        if current is None or time + SLACK < current.time or self._is_far(time):
            current = self._restart(time)
        while self.following is not None and self.following.time <= time + SLACK:
            current, self.following = self.following, next(self._frames, None)
        self._current = current
        return self.with_partner(current)

    def frames(self, start: float) -> Iterator[DecodedFrame]:
        """Every frame from the one on screen at `start`."""
        yield self.at(start)
        while self.following is not None:
            self._current, self.following = self.following, next(self._frames, None)
            yield self.with_partner(self._current)

    def with_partner(self, frame: DecodedFrame) -> DecodedFrame:
        """A frame of the track's own stream, joined to the other lens's nearest frame if that is stored apart."""
        if self._partner is None:
            return frame
        nearest = self._partner.at(frame.time + float(0.4 / self.track.rate))
        return DecodedFrame(frame.time, self.track.join_frames(frame.picture, nearest.picture))

    def close(self) -> None:
        # The generator refers back to this decoder, and would keep its pictures until a full garbage collection.
        self._frames, self._current, self.following = iter(()), None, None
        super().close()
        if self._partner is not None:
            self._partner.close()

    def _is_far(self, time: float) -> bool:
        """Whether seeking reaches `time` sooner than decoding on."""
        # A threaded decoder already holds the next few frames, which a seek would throw away.
        return self.following is not None and self.keyframe_before(time) > self.following.time + 8 / self.track.rate

    def _restart(self, time: float) -> DecodedFrame:
        """Seek, and give the first frame decoded, which is at or before `time`."""
        if self.track.is_still and (still := read_still(self.track.path)):
            return DecodedFrame(0.0, still.frame)
        for target in (time, time - 1, 0.0):
            self._frames = self._decode(self.packets(target))
            first = next(self._frames, None)
            if first is not None and (first.time <= time + SLACK or target <= 0):
                self.following = next(self._frames, None)
                return first
        raise damaged(self.track.path, time)

    def _decode(self, source: Iterator[av.Packet]) -> Generator[DecodedFrame]:
        codec, track = self.stream.codec_context, self.track
        entry = None  # The time of the keyframe at which decoding began.
        passed = -math.inf  # The latest time of any packet read that is not after the wanted time.
        last = -math.inf  # The time of the last frame given.
        for packet in itertools.chain(source, [None]):
            if packet is not None and packet.pts is not None:
                time = self.time(packet.pts)
                entry = time if entry is None else entry
                if time < entry:
                    continue  # In an open GOP, these frames refer to the GOP before the seek.
                # A frame that a later one replaces before the wanted time matters only as a reference.
                can_skip = time < passed and not is_below_top_layer(packet, codec)
                codec.skip_frame = "NONREF" if can_skip else "DEFAULT"
                if time <= self._wanted:
                    passed = max(passed, time)
            try:
                pictures = codec.decode(packet)
            except av.FFmpegError as error:
                raise damaged(track.path, max(last, entry or 0)) from error
            for picture in pictures:
                stamp = picture.best_effort_timestamp if track.has_display_times else picture.dts
                time = last + float(1 / track.rate) if stamp is None and last >= 0 else self.time(stamp)
                if picture.is_corrupt:
                    raise damaged(track.path, time)
                if time > last:
                    last = time
                    yield DecodedFrame(time, picture)
