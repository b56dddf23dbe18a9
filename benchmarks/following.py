"""How often the subject is wholly in frame, on copies of labelled clips that are turned at random.

python -m benchmarks.following DIR... [--model MODEL] [--seed N] [--keep DIR]      each DIR has a tracks.csv

One copy of each clip is turned by a fixed yaw, with its ambisonic sound. The other has no sound, and turns at 10 to 30
degrees a second. Both start a fraction of a second in, so that the labels miss the frames that the model sees.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

import zoo
from pano360.coordinates import wrap_yaw
from pano360.segments import sample_frames
from pano360.source import open_source
from pano360.source.sound import SoundReader
from pano360.source.sound_decoding import SAMPLE_RATE
from zoo.evaluation.framing import framing_scores, read_discs
from zoo.models.defaults import VIEW_MODEL

SIZE, RATE = (1920, 960), 12
ASPECTS = ("16:9", "9:16")


def write_turned(clip: Path, out: Path, start: float, yaw: float, speed: float) -> None:
    """A copy from `start` on, in which everything lies `yaw + speed * time` degrees further to the right."""
    source = open_source(clip)
    with av.open(out, "w") as container:
        video = container.add_stream(
            "libx264", RATE, {"preset": "ultrafast", "crf": "20"}, width=SIZE[0], height=SIZE[1]
        )
        if not speed and source.track.has_sound:
            with SoundReader(source) as reader:
                samples = reader.read(round(start * SAMPLE_RATE), round((source.duration - start) * SAMPLE_RATE))[:4]
                if reader.is_ambisonic:
                    cos, sin, (_, left, _, forward) = np.cos(np.radians(yaw)), np.sin(np.radians(yaw)), samples.copy()
                    samples[1], samples[3] = left * cos - forward * sin, forward * cos + left * sin
            layout = "quad" if len(samples) == 4 else "stereo"
            sound = container.add_stream("pcm_s16le", SAMPLE_RATE, layout=layout)
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", layout)
            frame.sample_rate, frame.pts = SAMPLE_RATE, 0
            container.mux([*sound.encode(frame), *sound.encode(None)])
        for sample in sample_frames(source, SIZE, RATE, start):
            columns = round((yaw + speed * (sample.time - start)) / 360 * SIZE[0])
            container.mux(video.encode(av.VideoFrame.from_ndarray(np.roll(sample.image, columns, axis=1), "rgb24")))
        container.mux(video.encode(None))


def copies(folders: list[Path], out: Path, seed: int) -> Iterator[tuple[str, Path, np.ndarray]]:
    """The kind of each copy, its file, and its subject's discs."""
    random = np.random.default_rng(seed)
    for folder in folders:
        for name, discs in read_discs(folder / "tracks.csv").items():
            for kind, speed in ("turned", 0), ("turning", random.uniform(10, 30) * random.choice([-1, 1])):
                start, yaw = random.uniform(0, 0.5), random.uniform(-180, 180)
                file = out / f"{Path(name).stem}-{kind}-{seed}.mov"
                if not file.exists():
                    write_turned(folder / name, file, start, yaw, speed)
                times = discs[:, 0] - start
                yield kind, file, np.column_stack([times, wrap_yaw(discs[:, 1] + yaw + speed * times), discs[:, 2:]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    parser.add_argument("--model", default=VIEW_MODEL)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the copies here, for another model")
    arguments = parser.parse_args()
    held: dict[tuple[str, str], list[tuple[float, int]]] = {}
    print(f"{'':26}" + f"{'in frame':>9}{'still':>6}{'cuts':>5}{'fov':>5}" * len(ASPECTS))
    with tempfile.TemporaryDirectory() as scratch:
        for kind, file, discs in copies(arguments.folders, arguments.keep or Path(scratch), arguments.seed):
            line = f"{file.stem:26}"
            for aspect in ASPECTS:
                plan = zoo.find_highlights(file, arguments.model, everything=True, aspect=aspect)
                scores = framing_scores(plan, discs)
                held.setdefault((kind, aspect), []).append((scores["in_frame"] * len(discs), len(discs)))
                line += (
                    f"{scores['in_frame']:9.2f}{scores['still']:6.2f}{scores['cuts']:5}{plan.shots[0].path[0].fov:5.0f}"
                )
            print(line, flush=True)
    for (kind, aspect), counts in held.items():
        inside, total = np.sum(counts, axis=0)
        print(f"{kind}, {aspect}: {inside:.0f} of {total:.0f} in frame ({inside / total:.0%})")


if __name__ == "__main__":
    main()
