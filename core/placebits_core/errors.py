"""The errors that a user can cure, as opposed to our own bugs."""

import logging
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache

MOST_LISTED = 30


class PlacebitsError(Exception):
    """A mistake in the user's input or set-up. The message names the cause and the cure."""


class UnreadablePhotoError(PlacebitsError):
    """The bytes are not a photo that we can use."""


class MalformedQueryError(PlacebitsError):
    """A request that no phone following the protocol could have sent."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> PlacebitsError:
    """The error for a name that is not among the known ones, with the likeliest correction."""
    choices = sorted(known)
    close = get_close_matches(name.lower(), choices, n=1)
    listed = ", ".join(choices[:MOST_LISTED]) + (" and more" if choices[MOST_LISTED:] else "")
    cure = f"Did you mean {close[0]!r}?" if close else f"Choose from: {listed}."
    return PlacebitsError(f"Unknown {kind} {name!r}. {cure}")


@cache
def warn_once(message: str) -> None:
    logging.getLogger("placebits").warning(message)
