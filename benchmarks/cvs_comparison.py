"""CVS against its baselines, and the triplet against the pairwise loss, trained on photos with fixations.

python -m benchmarks.cvs_comparison PHOTOS... --gaze DIR --work DIR

PHOTOS are folders for `python -m tfrecords photos`. The gaze folder is as in `benchmarks.gaze`, and is only
measured on. Every model gets the `demo` preset's small sizes and the same recipe, with no tuning. Finished steps in
the work folder are not repeated.
"""

import argparse
from pathlib import Path

from benchmarks.gaze import eye_level_captured, gaze_captured, scenes
from tfrecords.photos.builder import build_photo_triplets
from zoo.evaluation.ranking import evaluate_ranking
from zoo.evaluation.table import Table, mean_over_videos
from zoo.training.job import train

RUNS = {
    "cvs_inception": ("cvs_inception", {}),
    "cvs_inception-pairwise": ("cvs_inception", {"loss": "pairwise"}),
    "autocam": ("autocam", {}),
    "ranknet": ("ranknet", {}),
    "ts_dcnn": ("ts_dcnn", {"c3d_width": 2}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", nargs="+", type=Path)
    parser.add_argument("--gaze", required=True, type=Path)
    parser.add_argument("--work", required=True, type=Path)
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()
    work, records = arguments.work, arguments.work / "records"
    if not records.exists():
        build_photo_triplets(arguments.photos, records, uses=1)
    for run, (model, changes) in RUNS.items():
        if not (work / run / "history.json").exists():
            recipe = {"preset": "demo", "epochs": arguments.epochs, "halve_every": 1, **changes}
            train(model, records, work / run, cache=work / "cache", **recipe)
    print(evaluate_ranking([work / run for run in RUNS], records), flush=True)
    cases = [turns[0] for turns in scenes(arguments.gaze, turns=1)]
    eye_level = [eye_level_captured(gaze) for _, gaze in cases]
    captured = {"eye-level": eye_level} | {run: [gaze_captured(work / run, *case) for case in cases] for run in RUNS}
    rows = {
        run: mean_over_videos(
            [{"gaze_captured": x, "gain": x - base} for x, base in zip(values, eye_level, strict=True)]
        )
        for run, values in captured.items()
    }
    print(Table("gaze", len(cases), {}, rows))


if __name__ == "__main__":
    main()
