"""Score models, baselines and other tools' predictions, in one table."""

import argparse
import pkgutil
from pathlib import Path

from pano360.support.command import Parser, add_overwrite, log, positive_float, positive_int, run
from pano360.support.outputs import check_file, check_folder
from tfrecords.manifest import TRAIN, VALIDATION, check_present
from zoo.evaluation.result_files import ResultFolder, mark_of_annotations, mark_of_records
from zoo.models.loading import locate


def parser() -> Parser:
    top = Parser(prog="python -m zoo.evaluate", description=__doc__)
    commands = top.add_subparsers(required=True, metavar="KIND", dest="kind")
    summaries = {
        "ranking": "how well views in triplet records are ordered",
        "saliency": "the five saliency metrics on gaze records",
        "views": "Pano2Vid's cosine similarity and overlap",
        "highlights": "mean average precision against annotated plans",
        "framing": "how often a labelled subject is wholly in frame, and how calm the camera is",
    }
    add = {
        kind: commands.add_parser(kind, help=text, description=text, argument_default=argparse.SUPPRESS).add_argument
        for kind, text in summaries.items()
    }
    add["ranking"]("models", nargs="+", metavar="MODEL")
    add["saliency"]("models", nargs="*", default=[], metavar="MODEL")
    for kind in ("ranking", "saliency"):
        add[kind]("--data", required=True, metavar="DIR", help="the records")
        add[kind]("--split", choices=(VALIDATION, TRAIN, "all"), help="validation by default")
    add["saliency"]("--predictions", action="append", metavar="DIR", help="another tool's maps: NAME.npz or NAME.png")
    add["saliency"]("--sigma", type=positive_float, metavar="DEGREES", help="of the true maps (3.34)")
    add["saliency"]("--toolbox", action="store_true", help="weight pixels as the Salient360! toolbox does")
    add["views"]("--annotations", required=True, metavar="human_edit.json")
    add["views"]("--predictions", action="append", metavar="FILE", help="another tool's trajectories")
    add["highlights"]("--annotations", required=True, metavar="DIR", help="plans, as DIR/VIDEO/ANNOTATOR.json")
    add["highlights"]("--predictions", action="append", metavar="DIR", help="another tool's plans, as DIR/VIDEO.json")
    add["highlights"]("--count", type=positive_int, metavar="N", help="segments predicted for a video (15)")
    add["highlights"]("--angle", type=positive_float, metavar="DEGREES", help="the most by which a hit may miss (30)")
    add["framing"]("--annotations", required=True, metavar="FILE.csv", help="columns file, time, yaw, pitch and radius")
    add["framing"]("--predictions", action="append", metavar="DIR", help="plans, as DIR/VIDEO.json")
    add["framing"]("--aspect", help="of the models' plans (16:9)")
    add["framing"]("methods", nargs="*", default=[], metavar="MODEL")
    for kind in ("views", "highlights"):
        add[kind]("methods", nargs="*", default=[], metavar="MODEL", help="or center, eye-level or saliency")
        add[kind]("--refine", action="store_true", help="search as zoo.highlight does, not as the paper does")
    for kind in ("views", "highlights", "framing"):
        add[kind]("--videos", metavar="DIR")
        add[kind]("--layout", metavar="NAME", help="how the spheres are stored, if the files do not show it")
    for kind in summaries:
        add[kind]("--out", default="evaluation", metavar="DIR", help="for the JSON and the plots (evaluation)")
        add_overwrite(commands.choices[kind])
    return top


def main() -> None:
    arguments = vars(parser().parse_args())
    kind, out, overwrite = arguments.pop("kind"), arguments.pop("out"), arguments.pop("overwrite")
    check_folder(out)
    check_file(Path(out, f"{kind}.json"), [*arguments.get("predictions", ()), arguments.get("annotations", out)])
    for model in arguments.get("models", ()):
        locate(model)
    if "data" in arguments:
        check_present(arguments["data"])
        mark = mark_of_records(arguments["data"])
    else:
        mark = mark_of_annotations(arguments["annotations"])
    results = ResultFolder(Path(out), mark, overwrite)
    if mark.sources:  # Otherwise the annotations are missing, which the evaluation says at once.
        results.check(f"{kind}.json", f"{kind}.png")
    if arguments.get("split") == "all":
        arguments["split"] = None
    table = pkgutil.resolve_name(f"zoo.evaluation.{kind}:evaluate_{kind}")(**arguments)
    print(table)

    from zoo.evaluation.plots import files_of

    log.info("Wrote %s", ", ".join(map(str, results.write(files_of(table)))))


if __name__ == "__main__":
    run(main)
