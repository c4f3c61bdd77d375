"""Searching an index on this machine, through the same phone and cloud that talk over gRPC."""

from pathlib import Path

from placebits_cloud.cloud import FollowingCloud
from placebits_cloud.index.index import Index
from placebits_cloud.index.manifest import MANIFEST
from placebits_edge.identification import Identification, PhotoSource, Place, identifying, naming
from placebits_edge.phone import Phone
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import drive
from placebits_sim.in_process import InstalledModels


class LocalClient:
    """Keeps an index open for many searches, and follows it as it changes."""

    def __init__(self, index: Path | str, settings: PhoneSettings | None = None) -> None:
        self._cloud = FollowingCloud(Index.open(index))
        self._phone = Phone(settings or PhoneSettings(), InstalledModels(self._cloud))
        self._taken_up = 0

    def identify(
        self, photo: PhotoSource, at: Place = None, top: int = 3, thumbnails: bool = False
    ) -> Identification:
        published = (self._cloud.index.folder / MANIFEST).stat().st_mtime_ns
        if published != self._taken_up:
            self._cloud.refresh()
            self._taken_up = published
        with naming(photo):
            exchange = identifying(self._phone, photo, at, top, thumbnails)
            return Identification.from_answer(drive(exchange, self._cloud.respond))
