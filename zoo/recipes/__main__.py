"""Make the weights of a shipped model again, from photos with fixations."""

from pano360.support.command import Parser, run
from zoo.models.registry import MODELS


def main() -> None:
    parser = Parser(prog="python -m zoo.recipes", description=__doc__)
    add = parser.add_argument
    add("model", choices=[entry.name for entry in MODELS.values() if entry.weights])
    add("folders", nargs="+", metavar="DIR", help="as for python -m tfrecords photos")
    add("--panoramas", metavar="DIR", help="unlabelled ones, which a larger model labels to teach this one")
    add("--out", metavar="DIR", help="a new folder for the records, the run and the weights (runs/MODEL)")
    arguments = parser.parse_args()

    from zoo.recipes.lite import reproduce

    print(f"Wrote {reproduce(arguments.model, arguments.folders, arguments.out, arguments.panoramas)}")


if __name__ == "__main__":
    run(main)
