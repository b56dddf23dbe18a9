"""Training and validation splits that never share a source or an event."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from pano360.errors import InputError
from pano360.support.command import log
from tfrecords.manifest import TRAIN, VALIDATION


def event_of(file: Path, root: Path) -> str:
    """The subfolder of `root` that holds a file or, if there is none, the file's own name without suffix."""
    first, *deeper = file.relative_to(root).parts
    return first if deeper else file.stem


def split(sources: Iterable[tuple[str, tuple[str, ...]]], fraction: float) -> list[str]:
    """The split of each source, given as its part (class) and its keys.

    Sources that share any key, such as `event_of` or `content_key`, stay together, across parts too. Each
    part gives about `fraction` of its sources to validation, and always keeps some for training.
    """
    if not 0 <= fraction < 1:
        raise InputError(f"The validation share must be at least 0 and below 1, not {fraction}.")
    sources = list(sources)
    groups = _groups([keys for _, keys in sources])
    members: dict[str, Counter[str]] = defaultdict(Counter)
    for (part, _), group in zip(sources, groups, strict=True):
        members[group][part] += 1
    totals = Counter(part for part, _ in sources)
    held_out: Counter[str] = Counter()
    validation = set()

    def priority(group: str) -> tuple[float, bytes]:
        """Groups that fit the share go first, so that one large event does not take most of the data."""
        excess = max(count / max(1.0, fraction * totals[part]) for part, count in members[group].items())
        return max(1.0, excess), hashlib.sha256(group.encode(errors="surrogateescape")).digest()

    def is_wanted(part: str, count: int) -> bool:
        """Whether `count` more sources are a part's first for validation, or bring it closer to its share."""
        midway = held_out[part] + count / 2 if held_out[part] else 0
        return midway < fraction * totals[part]

    for group in sorted(members, key=priority):
        counts = members[group]
        leaves_training = all(held_out[part] + count < totals[part] for part, count in counts.items())
        if leaves_training and any(is_wanted(part, count) for part, count in counts.items()):
            validation.add(group)
            held_out += counts
    for part in totals:
        if fraction and not held_out[part]:
            log.warning("No %s source can be held out: validation needs a second video or subfolder.", part)
    return [VALIDATION if group in validation else TRAIN for group in groups]


def _groups(sources: list[tuple[str, ...]]) -> list[str]:
    """Union-find: a name for the group of each source."""
    parents: dict[str, str] = {}

    def root(key: str) -> str:
        while parents.setdefault(key, key) != key:
            parents[key] = parents[parents[key]]
            key = parents[key]
        return key

    for first, *others in sources:
        for key in others:
            parents[root(key)] = root(first)
    return [root(keys[0]) for keys in sources]
