"""The exceptions that askfill raises."""


class InputError(ValueError):
    """Input that askfill refuses. The message names the place, the cause and the remedy."""


class ConvergenceError(ArithmeticError):
    """A solver that did not reach its tolerance. No result is given in its place."""
