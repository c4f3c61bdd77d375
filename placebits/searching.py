"""One search, of an index's folder or of a cloud. Each loads only the libraries that it needs."""

from pathlib import Path
from typing import Any

from placebits_core.rpc.addresses import is_address
from placebits_edge.identification import Identification, PhotoSource, Place
from placebits_edge.settings import PhoneSettings


def search(
    index_or_address: Path | str,
    photo: PhotoSource,
    at: Place = None,
    top: int = 3,
    **settings: Any,
) -> Identification:
    """One search. For many, keep a `LocalClient` or a `Client`. See `PhoneSettings`."""
    where, phone = str(index_or_address), PhoneSettings(**settings)
    if names_a_service(where):
        from placebits_edge.client import Client

        with Client(where, phone) as client:
            return client.identify(photo, at, top)
    from placebits.local import LocalClient

    return LocalClient(where, phone).identify(photo, at, top)


def names_a_service(index_or_address: str) -> bool:
    """A folder may be named like an address, and then it is the folder that is meant."""
    return is_address(index_or_address) and not Path(index_or_address).exists()
