"""The saliency paper's ablations, each trained from the same seed and scored free-running on held-out scenes.

python -m benchmarks.unet_ablations                                on the generated sample, with the demo preset
python -m benchmarks.unet_ablations --data DIR --preset paper      on gaze records
"""

import argparse
import itertools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import zoo
from tfrecords.gaze.reading import frames
from tfrecords.gaze.schema import KIND, UPRIGHT, Turn
from tfrecords.manifest import VALIDATION, Manifest, read_manifest
from zoo.evaluation.protocols import COPY, EQUATOR, FREE, TEACHER, Scorer
from zoo.evaluation.saliency_metrics import METRICS
from zoo.models.registry import lookup
from zoo.models.saliency_network import SaliencyNetwork
from zoo.synthetic.gaze_records import build_records
from zoo.training.job import train

FULL = "Spherical U-Net"
TURNS = {
    "yaw 60": (60.0, 0.0, 0.0),
    "yaw 120": (120.0, 0.0, 0.0),
    "pitch 30": (0.0, 30.0, 0.0),
    "pitch 60": (0.0, 60.0, 0.0),
}


def variants(preset: str) -> dict[str, tuple[str, dict[str, Any]]]:
    rings = lookup("spherical_unet").presets[preset].config["rings"]
    return {
        FULL: ("spherical_unet", {}),
        "Planar convolution": ("planar_unet", {"spherical_loss": True}),
        "Plain MSE": ("spherical_unet", {"spherical_loss": False}),
        "Kernels half as large each way": ("spherical_unet", {"rings": tuple(count // 2 for count in rings)}),
        "Spherical pooling": ("spherical_unet", {"spherical_pooling": True}),
        "No previous map": ("spherical_unet", {"previous": False}),
    }


def by_source(scorer: Scorer, records: Manifest, turn: Turn = UPRIGHT) -> list[dict[str, dict[str, float]]]:
    groups = itertools.groupby(frames(records, VALIDATION), lambda frame: frame.source)
    return [scorer.means(group, turn) for _, group in groups]


def row(label: str, sources: list[dict], protocol: str, full: list[dict]) -> str:
    """Means over sources, and the paired change in CC from the full model with its standard error."""
    pairs = [(one[protocol], other[FREE]) for one, other in zip(sources, full, strict=True) if protocol in one]
    if not pairs:
        return f"| {label} | not applicable |"
    means = [np.nanmean([one.get(name, np.nan) for one, _ in pairs]) for name in METRICS]
    changes = [one["cc"] - other["cc"] for one, other in pairs]
    change = f"{np.mean(changes):+.3f} ± {np.std(changes) / np.sqrt(max(1, len(changes) - 1)):.3f}"
    return f"| {label} | {' | '.join(f'{mean:.3f}' for mean in means)} | {change} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", metavar="DIR")
    parser.add_argument("--preset", default="demo", choices=("demo", "paper"))
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    shared = {"seed": args.seed} | ({"epochs": args.epochs} if args.epochs else {})
    sigma = lookup("spherical_unet").presets[args.preset].options["sigma"]

    rows, turned = [], []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        records = read_manifest(args.data, KIND) if args.data else build_records(folder / "records")
        for index, (label, (name, changes)) in enumerate(variants(args.preset).items()):
            if changes.get("previous") is False:
                # Without runs of frames an example is one frame, so this keeps the frames in a step the same.
                preset = lookup(name).presets[args.preset]
                changes["batch_size"] = preset.recipe.batch_size * preset.options["unroll"]
            run = train(name, records.folder, folder / str(index), preset=args.preset, **shared, **changes)
            scorer = Scorer(SaliencyNetwork.of(zoo.load(run)), sigma)
            sources = by_source(scorer, records)
            if label == FULL:
                full = sources
            rows.append(row(label, sources, FREE, full))
            if label in (FULL, "Planar convolution"):
                for turn, angles in TURNS.items():
                    turned.append(row(f"{label}, turned by {turn}", by_source(scorer, records, angles), FREE, full))
    others = {f"{FULL}, teacher-forced": TEACHER, "Copy the true previous map": COPY, "Equator prior": EQUATOR}
    print(f"{len(full)} held-out sources, sigma {sigma} degrees, seed {args.seed}.\n")
    print("| | CC | NSS | AUC-Judd | KL | SIM | Change in CC |\n" + "|---" * 7 + "|")
    print(*rows, *turned, *(row(label, full, protocol, full) for label, protocol in others.items()), sep="\n")


if __name__ == "__main__":
    main()
