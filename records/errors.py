"""The one error that means "the input is wrong", as opposed to "the program is"."""


class InputError(ValueError):
    """A file, setting or name cannot be used. The message says why, and what to do."""
