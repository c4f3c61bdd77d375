"""Telling generated photos from real ones, since figures from them must say so."""

from collections.abc import Iterable
from pathlib import Path

from placebits_core.errors import PlacebitsError
from placebits_core.files import holds
from placebits_core.inputs.generated_collection import GeneratedCollection
from placebits_core.inputs.listing import PhotoRecord


def any_generated(photos: Iterable[PhotoRecord]) -> bool:
    """By where the photos are, so that another manifest of them is known for what it is."""
    albums = {photo.path.parent for photo in photos}
    above = {folder for album in albums for folder in album.parents[:2]}
    return any(GeneratedCollection.named(folder) or holds(folder, "city") for folder in above)


def require_files(source: Path, purpose: str) -> None:
    if GeneratedCollection.named(source):
        raise PlacebitsError(
            f"{source} has no photo files or pixels, which {purpose} needs. Give real photos, or "
            "the city that `placebits demo` leaves."
        )
