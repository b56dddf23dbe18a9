"""Serve a models folder over gRPC, for development and tests. In production, use tensorflow_model_server."""

import argparse
import socket
from pathlib import Path

import serving
from pano360.errors import InputError
from pano360.support.command import Parser, positive_int, run
from serving.folder import check_exports
from serving.limits import MAX_BATCH


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def check_port(host: str, number: int) -> None:
    try:
        family, *_, address = socket.getaddrinfo(host.strip("[]"), number, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{number}: {error.strerror}. Give another --port or --host."
        ) from error


def main() -> None:
    parser = Parser(prog="python -m serving", description=__doc__)
    add = parser.add_argument
    add("--models", type=Path, default="models", metavar="DIR", help="written by python -m export (models)")
    add("--port", type=port, default=8500, metavar="N", help="0 takes any free port (8500)")
    add("--host", default="127.0.0.1", help="the address to listen on; there is no authentication (127.0.0.1)")
    add("--max-batch", type=positive_int, default=MAX_BATCH, metavar="N", help=f"items in a request ({MAX_BATCH})")
    arguments = parser.parse_args()
    check_exports(arguments.models)
    check_port(arguments.host, arguments.port)
    with serving.Server(arguments.models, arguments.port, arguments.host, max_batch=arguments.max_batch) as server:
        print(f"Serving {arguments.models} at {server.address}", flush=True)
        server.wait()


if __name__ == "__main__":
    run(main)
