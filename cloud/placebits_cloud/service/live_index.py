"""The index that a worker answers from, which follows its folder as that is rebuilt."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from placebits_cloud.cloud import Cloud, warmed
from placebits_cloud.index.index import Index
from placebits_cloud.index.manifest import MANIFEST
from placebits_cloud.index.store import DamagedIndexError
from placebits_core.rpc.logs import log
from placebits_core.rpc.metrics import Series

LOOK_EVERY_S = 1.0
TAKEN, REFUSED = range(2)

Result = TypeVar("Result")


class LiveIndex:
    """A new index is verified and warmed on a thread, while the old one goes on answering."""

    def __init__(self, folder: Path, loads: Series) -> None:
        self._manifest_file, self._loads = folder / MANIFEST, loads
        self._seen, self._complaint, self._loading = self._stamp(), "", asyncio.Lock()
        index = Index.open(folder)
        self._sound = set(index.manifest.files())  # at start-up they are verified on first use
        for file in self._sound:
            index.store.size(file)
        self.cloud = warmed(index)

    @property
    def outdated(self) -> bool:
        return self._stamp() != self._seen

    async def current(self) -> Cloud:
        """The cloud of whatever is in the folder now. Downloads and stale answers wait for this,
        so that two workers never pass a phone back and forth between two indexes."""
        while self.outdated:
            async with self._loading:
                if self.outdated:
                    await self._take_up()
        return self.cloud

    async def use(self, work: Callable[[Cloud], Awaitable[Result]]) -> Result:
        """A rebuild deletes the files that it replaces, so a missing one may mean: look again."""
        while True:
            cloud = await self.current()
            try:
                return await work(cloud)
            except DamagedIndexError:
                if await self.current() is cloud:
                    raise

    async def watch(self) -> None:
        for _ in self.cloud.loading_ahead():
            await asyncio.sleep(0)  # queries are answered meanwhile
        while True:
            await asyncio.sleep(LOOK_EVERY_S)
            async with self._loading:
                if self.outdated or self._complaint:  # the rest of a copy may have arrived
                    await self._take_up()

    async def _take_up(self) -> None:
        stamp = self._stamp()
        try:
            cloud = await asyncio.to_thread(self._newer_cloud)
        except Exception as fault:  # whatever is wrong with it, the old one still works
            if self._complaint != str(fault):
                self._loads[REFUSED] += 1
                log("index refused", logging.ERROR, cause=str(fault))
            self._complaint = str(fault)
        else:
            if cloud is not self.cloud:
                self._loads[TAKEN] += 1
                log("index taken up", version=cloud.index.version)
            self.cloud, self._complaint = cloud, ""
        self._seen = stamp

    def _newer_cloud(self) -> Cloud:
        index = Index.open(self._manifest_file.parent)
        if index.manifest == self.cloud.index.manifest:
            return self.cloud
        files = set(index.manifest.files())
        self._sound &= files
        for file in sorted(files - self._sound):
            self._sound.add(index.store.verified(file).name)
        cloud = warmed(index)
        list(cloud.loading_ahead())
        return cloud

    def _stamp(self) -> tuple[int, int, int] | None:
        with suppress(OSError):
            status = self._manifest_file.stat()
            return status.st_ino, status.st_mtime_ns, status.st_size
        return None
