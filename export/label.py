"""Give a label to a version that is already exported: to promote it, or to roll back."""

from export.versions import move_label
from pano360.support.command import Parser, run


def main() -> None:
    parser = Parser(prog="python -m export.label", description=__doc__)
    parser.add_argument("served", metavar="NAME@VERSION")
    parser.add_argument("label", metavar="LABEL", help="such as stable")
    parser.add_argument("--out", default="models", metavar="DIR", help="the models folder (models)")
    arguments = parser.parse_args()
    print(f"{arguments.label} is now {move_label(**vars(arguments))}")


if __name__ == "__main__":
    run(main)
