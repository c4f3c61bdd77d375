"""Python clients of a cloud. They encode photos here, and send only the code."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from typing import Any, Self, cast

import grpc

from placebits_core.rpc.endpoint import Endpoint
from placebits_edge.disk_cache import DiskCache
from placebits_edge.identification import Identification, PhotoSource, Place, identifying, naming
from placebits_edge.link import DEFAULT_TIMEOUT_S, Link, explained
from placebits_edge.phone import Phone
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import Compute, Exchange, LinkError, Request, Result, Wait, drive
from placebits_edge.storage import Storage
from placebits_proto import services_pb2 as pb


class _Connected:
    """`storage` is by default the user's disk cache. `timeout_s` is each call's deadline.
    `region_header` adds about 20 bytes to a call, for a balancer to route on."""

    def __init__(
        self,
        cloud: Endpoint | str,
        settings: PhoneSettings | None = None,
        storage: Storage | None = None,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        region_header: bool = False,
    ) -> None:
        self.endpoint = Endpoint(cloud) if isinstance(cloud, str) else cloud
        self.phone = Phone(settings or PhoneSettings(), storage or DiskCache())
        self._link = Link(self.endpoint, self._open(), timeout_s, region_header)

    def _open(self) -> grpc.Channel | grpc.aio.Channel:
        raise NotImplementedError


class Client(_Connected):
    """Blocking. Threads may share one, and take turns to identify."""

    def _open(self) -> grpc.Channel:
        self._channel, self._turn = self.endpoint.channel(), threading.Lock()
        return self._channel

    def identify(
        self, photo: PhotoSource, at: Place = None, top: int = 3, thumbnails: bool = False
    ) -> Identification:
        with naming(photo), self._turn:
            exchange = identifying(self.phone, photo, at, top, thumbnails)
            return Identification.from_answer(drive(exchange, self.call))

    def call(self, request: Request) -> Any:
        """The response to one request, with no retry. A LinkError means that one may help."""
        try:
            return self._link.noted(self._link.start(request))
        except grpc.RpcError as failure:
            raise explained(failure, self.endpoint) from None

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Connected):
    """For asyncio; make it on the running loop. Photos are encoded on threads, many at once."""

    def _open(self) -> grpc.aio.Channel:
        self._channel = self.endpoint.async_channel()
        self._downloads: dict[tuple[type, bytes], asyncio.Task[Any]] = {}
        return self._channel

    async def identify(
        self, photo: PhotoSource, at: Place = None, top: int = 3, thumbnails: bool = False
    ) -> Identification:
        with naming(photo):
            exchange = await asyncio.to_thread(identifying, self.phone, photo, at, top, thumbnails)
            return Identification.from_answer(await drive_async(exchange, self.call))

    async def call(self, request: Request) -> Any:
        """As `Client.call`. Callers who want the same download at once share one."""
        if isinstance(request, pb.SearchRequest):
            return await self._call(request)
        key = type(request), request.SerializeToString()
        if key not in self._downloads:
            download = self._downloads[key] = asyncio.create_task(self._call(request))
            download.add_done_callback(lambda _: self._downloads.pop(key))
        return await asyncio.shield(self._downloads[key])

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(self, request: Request) -> Any:
        try:
            return self._link.noted(await self._link.start(request))
        except grpc.RpcError as failure:
            raise explained(failure, self.endpoint) from None


def _on_a_thread(step: Compute) -> Awaitable[bytes]:
    return asyncio.to_thread(step.run)


async def drive_async(
    exchange: Exchange[Result],
    call: Callable[[Request], Awaitable[object]],
    compute: Callable[[Compute], Awaitable[bytes]] = _on_a_thread,
) -> Result:
    """`drive` for asyncio. The phone runs only on the loop, so exchanges need no lock."""
    try:
        step = next(exchange)
        while True:
            try:
                if isinstance(step, Wait):
                    result = await asyncio.sleep(step.seconds, cast(object, None))
                else:
                    result = await (compute(step) if isinstance(step, Compute) else call(step))
            except LinkError as failure:
                step = exchange.throw(failure)
            else:
                step = exchange.send(result)
    except StopIteration as end:
        return cast(Result, end.value)
