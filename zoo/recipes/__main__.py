"""Make the weights of a model again, from photos with fixations."""

from pano360.errors import InputError
from pano360.support.command import Parser, run

BASE = ("spherical_unet_base", "cvs_base")
LITE = ("spherical_unet_lite", "cvs_lite")
UNETS = ("spherical_unet", "planar_unet")


def main() -> None:
    parser = Parser(prog="python -m zoo.recipes", description=__doc__)
    add = parser.add_argument
    add("model", choices=[*BASE, *LITE, *UNETS])
    add("folders", nargs="+", metavar="DIR", help="as for python -m tfrecords photos")
    add("--clips", metavar="DIR", help="clips with fixations, from which spherical_unet_base learns how motion counts")
    add("--panoramas", metavar="DIR", help="unlabelled ones, to calibrate a base model, or for a larger model to label")
    add("--out", metavar="DIR", help="the folder for each step's results and the weights (under runs/)")
    given = parser.parse_args()
    if given.clips and given.model != BASE[0]:
        raise InputError(f"Only {BASE[0]} learns from --clips.")

    from zoo.recipes import base, lite, unet

    if given.model in BASE:
        result = base.reproduce(given.model, given.folders, given.out, given.panoramas, given.clips)
    else:
        recipe = lite if given.model in LITE else unet
        result = recipe.reproduce(given.model, given.folders, given.out, given.panoramas)
    print(f"Wrote {result}")


if __name__ == "__main__":
    run(main)
