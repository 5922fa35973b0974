"""The one exception that deixis raises on purpose, and the checks of arguments that many calls share."""

from numbers import Integral, Real


class DeixisError(Exception):
    """A refusal. Its message is one line that names the input, the cause and the way out."""


def check_limit(what: str, limit: object, otherwise: str = "leave it out") -> None:
    if limit is not None and (isinstance(limit, bool) or not isinstance(limit, Integral) or int(limit) < 1):
        raise DeixisError(f"{what} is {limit!r}; give a whole number from 1, or {otherwise}.")


def check_threshold(what: str, value: object) -> None:
    if value is not None and (isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1):
        raise DeixisError(f"{what} is {value!r}; give a number from 0 to 1, such as 0.4, or leave it out.")
