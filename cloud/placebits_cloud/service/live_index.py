"""The index that a worker answers from, which follows its folder as that is rebuilt."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path

from placebits_cloud.cloud import Cloud
from placebits_cloud.index.index import Index
from placebits_cloud.index.manifest import MANIFEST
from placebits_cloud.index.store import wire_name
from placebits_core.errors import MalformedQueryError, PlacebitsError
from placebits_core.rpc.logs import log
from placebits_core.rpc.metrics import Series
from placebits_proto import services_pb2 as pb

LOOK_EVERY_S = 1.0


class LiveIndex:
    """A new index gets a new Cloud, so a query on another thread finishes on the one it began."""

    def __init__(self, folder: Path, loads: Series) -> None:
        self._folder, self._loads = folder, loads
        self._seen, self._complaint = self._stamp(), ""
        self.cloud = _ready(Index.open(folder))

    def current(self) -> Cloud:
        """The cloud after a look at the folder. Downloads and stale answers go through this, so
        that two workers never pass a phone back and forth between two indexes."""
        if self._stamp() != self._seen:
            self._take_up()
        return self.cloud

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(LOOK_EVERY_S)
            if self._complaint:  # the rest of a copy may have arrived
                self._take_up()
            self.current()

    def _take_up(self) -> None:
        self._seen = self._stamp()
        try:
            index = Index.open(self._folder)
            if index.manifest != self.cloud.index.manifest:
                self.cloud = _ready(index)
                self._loads[0] += 1
                log("index taken up", version=index.version)
            self._complaint = ""
        except (PlacebitsError, OSError) as fault:
            if self._complaint != str(fault):
                self._complaint = str(fault)
                self._loads[1] += 1
                log("index refused", logging.ERROR, cause=self._complaint)

    def _stamp(self) -> tuple[int, int, int] | None:
        with suppress(OSError):
            status = (self._folder / MANIFEST).stat()
            return status.st_ino, status.st_mtime_ns, status.st_size
        return None


def _ready(index: Index) -> Cloud:
    """A cloud whose files are all there, and whose first query waits for no compiler."""
    for file in set(index.manifest.files()):
        index.store.size(file)
    cloud = Cloud(index)
    cloud.get_catalog(pb.GetCatalogRequest())
    for entry in min(index.manifest.regions, key=lambda region: region.photos).shards.values():
        name = wire_name(entry.codebook)
        shard = cloud.shard(name)
        assert shard
        for code in (b"", b"\x55" * 4):  # one or the other is a code under most codecs
            with suppress(MalformedQueryError):
                payload = shard.codebook.payload(code, None)
                cloud.search(pb.SearchRequest(codebook=name, payload=payload))
    return cloud
