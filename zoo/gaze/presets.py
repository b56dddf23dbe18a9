"""The saliency models and their presets."""

from zoo.entry import Entry

ENTRIES: tuple[Entry, ...] = ()
