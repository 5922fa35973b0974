"""Which stored files this deixis reads: those of its own format version, and of every older one."""

from deixis.errors import DeixisError


def check_version(place: object, what: str, stored: object, newest: int) -> None:
    """`what` reads like "this scene". A version that is no whole number is damage, and raises `ValueError`."""
    if not isinstance(stored, int):
        raise ValueError(f"the format version is {stored!r}")
    if stored > newest:
        raise DeixisError(f"{place}: a newer deixis made {what}; upgrade deixis.")
