"""Build training records, or look into them."""

import argparse

from pano360.support.command import Parser, run
from pano360.support.outputs import check_file
from tfrecords.command import summary
from tfrecords.gaze import command as gaze
from tfrecords.manifest import read_manifest
from tfrecords.photos import command as photos
from tfrecords.triplets import command as triplets


def inspect(arguments: argparse.Namespace) -> None:
    check_file(arguments.sheet)
    manifest = read_manifest(arguments.folder)
    print(summary(manifest))

    from pano360.writing import write_picture
    from tfrecords.inspection import contact_sheet
    from tfrecords.reading import check_shards

    check_shards(manifest)
    write_picture(arguments.sheet, contact_sheet(manifest))
    print(f"Every shard is whole. The contact sheet is {arguments.sheet}.")


def main() -> None:
    parser = Parser(prog="python -m tfrecords", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    triplets.add_command(commands)
    gaze.add_command(commands)
    photos.add_command(commands)
    command = commands.add_parser("inspect", help="counts, a check of every shard, and a contact sheet")
    command.add_argument("folder", metavar="DIR")
    command.add_argument("--sheet", default="records.sheet.jpg", metavar="FILE.jpg", help="(records.sheet.jpg)")
    command.set_defaults(run=inspect)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    run(main)
