"""The errors that name something the user can put right. Commands print them as one line."""


class Error(Exception):
    """Base of every such error. A message says what is wrong, why, and what to do next."""


class InputError(Error, ValueError):
    """A file, folder, model or setting cannot be used."""


class OutputError(Error, OSError):
    """A result cannot be written."""


class ModelError(InputError):
    """The model cannot be loaded or gives no usable result, so no other input would fare better."""
