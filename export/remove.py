"""Stop serving a model, or one of its versions, and delete its files."""

from export.versions import remove_model
from pano360.support.command import Parser, run


def main() -> None:
    parser = Parser(prog="python -m export.remove", description=__doc__)
    parser.add_argument("served", metavar="NAME[@VERSION]")
    parser.add_argument("--out", default="models", metavar="DIR", help="the models folder (models)")
    parser.add_argument("--force", action="store_true", help="remove a version that has a label, and the label too")
    arguments = parser.parse_args()
    remove_model(**vars(arguments))
    print(f"Removed {arguments.served} from {arguments.out}")


if __name__ == "__main__":
    run(main)
