"""Generated pictures and clips, awkward ones included. They are written with PyAV alone, not with pano360."""

import functools
import struct
from fractions import Fraction

import av
import cv2
import numpy as np

from pano360.coordinates import grid_angles, to_vectors
from pano360.layouts import boxes

FAST = {
    "libx264": {"preset": "veryfast", "crf": "14"},
    "libx265": {"preset": "ultrafast", "crf": "14", "x265-params": "log-level=none:pools=1"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "14", "b": "0"},
    "libsvtav1": {"preset": "11", "crf": "14"},
}
BITS = 10


@functools.cache
def scene(size=(256, 128), seed=0):
    """A textured panorama that joins at the seam and converges at the poles. Each seed is another place."""
    rng = np.random.default_rng(seed)
    vectors = to_vectors(*grid_angles(*size[::-1])).astype(np.float32)
    image = np.zeros_like(vectors) + rng.permutation([70, 125, 180]).astype(np.float32)
    for frequency in np.geomspace(1.5, 9, 12):
        image += np.sin(vectors @ (frequency * rng.normal(size=3)) + rng.uniform(0, 6))[..., None] * rng.normal(0, 9, 3)
    image = np.clip(image, 0, 255).astype(np.uint8)
    image.flags.writeable = False
    return image


def compass(size=(256, 128)):
    """A panorama whose colour is its direction: see `direction`."""
    return np.rint(128 + 100 * to_vectors(*grid_angles(*size[::-1]))).astype(np.uint8)


def direction(image):
    """The unit vector that the centre of a view of `compass` shows."""
    height, width = image.shape[:2]
    vector = image[height // 2 - 2 : height // 2 + 2, width // 2 - 2 : width // 2 + 2].mean(axis=(0, 1)) - 128
    return vector / np.linalg.norm(vector)


def flat_scene(size=(160, 120), seed=0):
    """An ordinary picture: a piece of a panorama, whose edges have nothing to do with each other."""
    return cv2.resize(scene((512, 256), seed)[70:190, 100:300], size, interpolation=cv2.INTER_AREA)


def numbered(image, number):
    """A copy with a frame number drawn small at the centre, as a row of bits."""
    image = image.copy()
    height, width = image.shape[:2]
    for bit in range(BITS):
        left, right = (round(width * (0.5 + (edge - BITS / 2) / 64)) for edge in (bit, bit + 1))
        image[height * 15 // 32 : height * 17 // 32, left:right] = 255 * (number >> bit & 1)
    return image


def number_in(image, fov=None):
    """The number in a panorama from `numbered` or, given its `fov`, in a view straight ahead."""
    height, width = image.shape[:2]
    yaws = (np.arange(BITS) + 0.5 - BITS / 2) / 64 * 360
    places = yaws / 180 if fov is None else np.tan(np.radians(yaws)) / np.tan(np.radians(fov / 2))
    bits = image[height // 2, ((places + 1) / 2 * width).astype(int)].mean(axis=-1) > 128
    return int(bits @ (1 << np.arange(BITS)))


def footage(seconds, rate=10, cuts=(), size=(256, 128)):
    """Numbered frames of a sphere that changes to another scene at each time in `cuts`."""
    for index in range(round(seconds * rate)):
        yield numbered(scene(size, sum(index / rate >= cut - 1e-6 for cut in cuts)), index)


def tone(seconds, hertz=440, gains=(0.4, 0.4), rate=48000):
    """A sine wave as (channels, samples)."""
    return np.outer(gains, np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def make_video(
    path,
    frames,
    rate=10,
    *,
    codec="libx264",
    pixels="yuv420p",
    options=None,
    times=None,
    start=0.0,
    full_range=False,
    matrix="ITU709",
    colour=None,
    rotation=None,
    pixel_aspect=None,
    sound=None,
    sound_rate=48000,
    sound_start=0.0,
    sound_codec=None,
    tag=None,
    muxer=None,
    metadata=None,
):
    """Write RGB or RGBA frames, uint8 or uint16, in the container that the suffix names, and return the path.

    Args:
        times: Each frame's time, for a variable rate. `start` is added to every timestamp.
        colour: Attributes of the encoder, such as {"color_trc": 16}.
        sound: Float32 (channels, samples).
        tag: Boxes for an MP4 file, such as `sphere_tag()`.
        metadata: Text tags of the video track.
    """
    tick = Fraction(1, 1000) if times is not None else 1 / Fraction(rate)
    with av.open(f"file:{path}", "w", container_options=muxer or {}) as container:
        video = container.add_stream(codec, Fraction(rate), options=FAST.get(codec, {}) | (options or {}))
        video.metadata.update(metadata or {})
        context = video.codec_context
        context.time_base, context.pix_fmt, context.thread_count = tick, pixels, 1
        context.color_range = 2 if full_range else 1
        context.colorspace = {"ITU709": 1, "ITU601": 6, "BT2020": 9}[matrix]
        for name, value in (colour or {}).items():
            setattr(context, name, value)
        if rotation:
            video.set_display_rotation(rotation)
        if pixel_aspect:
            context.sample_aspect_ratio = pixel_aspect
        if sound is not None:
            layout = {1: "mono", 2: "stereo", 4: "quad", 6: "5.1"}[len(sound)]
            name = sound_codec or ("libopus" if str(path).endswith(".webm") else "aac")
            audio = container.add_stream(name, sound_rate, layout=layout)
        for index, image in enumerate(frames):
            if index == 0:
                context.height, context.width = image.shape[:2]
            given = "rgba" if image.shape[2] == 4 else "rgb24" if image.dtype == np.uint8 else "rgb48le"
            frame = av.VideoFrame.from_ndarray(np.array(image), given)
            frame = frame.reformat(format=pixels, dst_colorspace=matrix, dst_color_range=context.color_range, threads=1)
            frame.pts = round((start + (index / rate if times is None else times[index])) / tick)
            frame.time_base = tick
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
        if sound is not None:
            block = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound), "fltp", layout)
            block.sample_rate, block.time_base = sound_rate, Fraction(1, sound_rate)
            block.pts = round((start + sound_start) * sound_rate)
            container.mux(audio.encode(block) + audio.encode(None))
    if tag:
        boxes.add_to_video_track(path, tag)
    return path


def make_tracks(path, *tracks, rate=10, options=None):
    """Write an MP4 file, whatever its suffix, with a video track for each list of RGB frames."""
    with av.open(f"file:{path}", "w", format="mp4") as container:
        streams = [container.add_stream("libx264", rate, options=FAST["libx264"] | (options or {})) for _ in tracks]
        for stream, frames in zip(streams, tracks, strict=True):
            context = stream.codec_context
            context.height, context.width = frames[0].shape[:2]
            context.pix_fmt, context.colorspace, context.thread_count = "yuv420p", 1, 1
        for stream, frames in zip(streams, tracks, strict=True):
            for image in frames:
                frame = av.VideoFrame.from_ndarray(np.array(image), "rgb24")
                container.mux(stream.encode(frame.reformat(format="yuv420p", dst_colorspace="ITU709", threads=1)))
            container.mux(stream.encode(None))
    return path


def sphere_tag(projection="equi", stereo=None, pose=(0, 0, 0), top=0, bottom=0, left=0, right=0, padding=0):
    """Spherical Video V2 boxes. `projection` is "equi", "cbmp" or "mshp"; `stereo` is 0, 1 (top-bottom) or 2."""
    crop = struct.pack(">5I", 0, *(round(share * 2**32) for share in (top, bottom, left, right)))
    body = struct.pack(">3I", 0, 0, padding) if projection == "cbmp" else crop
    mode = b"" if stereo is None else boxes.box(b"st3d", bytes(4), bytes([stereo]))
    return mode + boxes.sphere_box(boxes.box(projection.encode(), body), pose)


def version_1_xml(**fields):
    """A Spherical Video V1 tag with these fields beside the required ones."""
    required = {"Spherical": "true", "Stitched": "true", "StitchingSoftware": "x", "ProjectionType": "equirectangular"}
    return "".join(f"<GSpherical:{name}>{value}</GSpherical:{name}>" for name, value in (required | fields).items())


def add_version_1(path, xml):
    """Put a V1 tag at the end of the last track of an MP4 file whose index follows its media."""
    tag = boxes.box(b"uuid", boxes.SPHERICAL_UUID, xml.encode())
    data = bytearray(path.read_bytes())
    for kind in b"moov", b"trak":
        start = data.rindex(kind) - 4
        size = int.from_bytes(data[start : start + 4])
        data[start : start + 4] = (size + len(tag)).to_bytes(4)
    path.write_bytes(data[: start + size] + tag + data[start + size :])
    return path


def make_picture(path, image, xmp=None, orientation=None):
    """Write an RGB JPEG or PNG; a JPEG can have Photo Sphere fields and an EXIF orientation."""
    data = cv2.imencode(path.suffix, np.ascontiguousarray(image[..., ::-1]))[1].tobytes()
    segments = []
    if orientation:
        segments.append(b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, orientation, 0, 0))
    if xmp:
        fields = " ".join(f'GPano:{name}="{value}"' for name, value in xmp.items())
        segments.append(
            b"http://ns.adobe.com/xap/1.0/\0" + f"<x:xmpmeta><rdf:Description {fields}/></x:xmpmeta>".encode()
        )
    extra = b"".join(b"\xff\xe1" + struct.pack(">H", len(segment) + 2) + segment for segment in segments)
    path.write_bytes(data[:2] + extra + data[2:])
    return path


def v360(image, options):
    """An RGB picture through FFmpeg's `v360` filter."""
    graph = av.filter.Graph()
    source = graph.add_buffer(width=image.shape[1], height=image.shape[0], format="rgb24", time_base=Fraction(1))
    graph.link_nodes(source, graph.add("v360", options), graph.add("buffersink")).configure()
    graph.vpush(av.VideoFrame.from_ndarray(np.array(image), format="rgb24"))
    return graph.vpull().to_ndarray(format="rgb24")


def read_frames(path):
    """Every frame of a video as RGB."""
    with av.open(f"file:{path}") as container:
        return [frame.reformat(format="rgb24", threads=1).to_ndarray() for frame in container.decode(video=0)]


def read_sound(path):
    """The sound of a video written at 48 kHz, as (channels, samples)."""
    with av.open(f"file:{path}") as container:
        return np.concatenate([frame.to_ndarray() for frame in container.decode(audio=0)], axis=1)


def difference(one, other):
    """The mean absolute difference of two pictures."""
    assert one.shape == other.shape
    return float(np.abs(one.astype(float) - other).mean())
