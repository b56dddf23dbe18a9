"""What every command line shares: one-line errors, exit codes, logging and argument types."""

import argparse
import atexit
import gc
import logging
import math
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from pano360.errors import Error
from pano360.support.frameworks import configure_frameworks
from pano360.support.progress import draw_bars

log = logging.getLogger("zoo360")
"""Progress messages of every package. Commands show them; programs configure this logger as they like."""
log.addHandler(logging.NullHandler())


class Parser(argparse.ArgumentParser):
    """An argument parser that reports a mistake in one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}. See {self.prog} --help.\n")


def run(main: Callable[[], None]) -> None:
    """Run a command: exit with 1 after an error the user can put right, and with 130 after Ctrl-C."""
    configure_frameworks()
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    draw_bars()
    log.propagate = False
    # Full collections walk all of TensorFlow's objects and free none: 0.7 s while it loads, and 1.3 s at exit.
    gc.set_threshold(*gc.get_threshold()[:2], 200)
    atexit.register(gc.freeze)
    # As an exception, SIGTERM unwinds the stack, which removes partial outputs.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        main()
    except (Error, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    """Add `--overwrite` to a command that otherwise replaces only its own earlier results for the same source."""
    meaning = "replace any file but an input, and not just earlier results for the same source"
    parser.add_argument("--overwrite", action="store_true", default=False, help=meaning)


def positive_int(text: str) -> int:
    """An argument type: a whole number above zero."""
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def positive_float(text: str) -> float:
    """An argument type: a finite number above zero."""
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above zero")
    return float(text)
