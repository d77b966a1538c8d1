"""The one exception that askfill raises for bad input."""


class InputError(ValueError):
    """Input that askfill refuses. The message names the place, the cause and the remedy."""
