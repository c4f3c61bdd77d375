"""What parsing a catalog, a codebook or a model has in common."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from google.protobuf.message import DecodeError

from placebits_core.errors import PlacebitsError


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """Bytes that match their name were not damaged on the way, so their maker is at fault."""
    try:
        yield
    except (DecodeError, ValueError, zlib.error) as cause:
        raise PlacebitsError(
            f"The {what} is not one that placebits wrote ({cause}). Build the index again."
        ) from cause


def require(sound: object, what: str) -> None:
    """Within `parsing`, refuse values that would crash or exhaust a phone, or encode nonsense."""
    if not sound:
        raise ValueError(f"no build makes such {what}")
