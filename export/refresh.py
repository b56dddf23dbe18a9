"""Write the server's settings again, after a models folder was moved, or a model was copied in or deleted by hand."""

from export.versions import refresh_config
from pano360.support.command import Parser, run


def main() -> None:
    parser = Parser(prog="python -m export.refresh", description=__doc__)
    parser.add_argument("--out", default="models", metavar="DIR", help="the models folder (models)")
    print(f"Wrote {refresh_config(parser.parse_args().out)}")


if __name__ == "__main__":
    run(main)
