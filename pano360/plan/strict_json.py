"""Reading a plan's JSON, which people edit by hand: every slip is refused, by name and place."""

import difflib
import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pano360.errors import InputError

MAX_BYTES = 256 << 20


class _Object(dict[str, Any]):
    """A JSON object that remembers which of its keys were given twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]


def read_json(path: Path) -> Any:
    """The value in a file."""
    try:
        if not path.is_file():
            raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, too large for a plan. Give the .json file.")
        return json.loads(path.read_bytes(), object_pairs_hook=_Object)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{path} is not valid JSON at {where}: {_json_problem(error)}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a plan, which is JSON text in UTF-8.") from error


def _json_problem(error: json.JSONDecodeError) -> str:
    """The slips of hand editing by name, since the parser says only what it expected."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not before and not rest:
        return "the file is empty"
    if rest.startswith(",") and (after := rest[1:].lstrip()).startswith(("]", "}")):
        return f"remove the comma before this {after[0]}"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if rest.startswith(("'", "\N{LEFT DOUBLE QUOTATION MARK}", "\N{RIGHT DOUBLE QUOTATION MARK}")):
        return 'use straight double quotes (")'
    if error.msg.startswith("Invalid \\"):
        return "write a path with / in place of \\"
    return error.msg


def within[T](place: str, parse: Callable[..., T], *arguments: Any) -> T:
    """Call `parse`, and say where it found a mistake."""
    try:
        return parse(*arguments)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def check_keys(data: Any, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> None:
    """Refuse anything but an object from `read_json` with these keys, each given once."""
    known = required + optional
    if not isinstance(data, _Object):
        raise InputError(f"expected an object with {', '.join(required)}, and found {quoted(data)}.")
    for key in data:
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, n=1)
            advice = f'Did you mean "{close[0]}"?' if close else f"The fields are {', '.join(known)}."
            raise InputError(f"{quoted(key)} is not a field. {advice}")
    if data.repeated:
        raise InputError(f'"{data.repeated[0]}" is given twice.')
    for key in required:
        if key not in data:
            raise InputError(f'"{key}" is missing.')


def list_of(data: dict[str, Any], key: str) -> list[Any]:
    """A field that must be a list."""
    if not isinstance(data[key], list):
        raise InputError(f'"{key}" is {quoted(data[key])}, and must be a list in square brackets.')
    return data[key]


def text_of(value: Any, key: str) -> str:
    """The value of a field that must be text."""
    if not isinstance(value, str) or not value or "\0" in value:
        raise InputError(f'"{key}" is {quoted(value)}, and must be text in quotes.')
    return value


def number_of(value: Any, key: str) -> float:
    """The value of a field that must be a finite number."""
    is_number = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
    if not is_number or not -1e30 < value < 1e30:
        raise InputError(f'"{key}" is {quoted(value)}, and must be a finite number, without quotes.')
    return float(value)


def boolean_of(value: Any, key: str) -> bool:
    """The value of a field that must be true or false."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f'"{key}" is {quoted(value)}, and must be true or false, without quotes.')
    return bool(value)


def quoted(value: Any) -> str:
    """A value as a message shows it."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 40 else f"{text[:37]}..."
