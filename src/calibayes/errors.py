"""The errors that calibayes raises."""


class InputError(ValueError):
    """The input cannot be used. The message names the place, the value and the way out."""


class ComputationError(ArithmeticError):
    """A computation failed on valid input, so there is no result to report."""
