"""The edge service's settings. The supervisor imports only this, and so stays small."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from google.protobuf.descriptor import ServiceDescriptor

from placebits_core.rpc.calls import Calls
from placebits_core.rpc.endpoint import Endpoint
from placebits_core.rpc.metrics import Cells, Family
from placebits_core.rpc.worker import Handlers, in_background
from placebits_edge.settings import PhoneSettings
from placebits_proto import services_pb2 as pb


@dataclass(frozen=True)
class EdgeService:
    cloud: Endpoint
    phone: PhoneSettings = field(default_factory=PhoneSettings)
    cache: Path | None = None  # by default, in the user's cache folder
    cache_bytes: int = 500_000_000
    max_wait_s: float = 5.0  # for a thread to encode on, beyond which a photo is refused
    region_header: bool = False

    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["EdgeService"]
    max_request_bytes: ClassVar[int] = 64 * 2**20
    max_pending_calls: ClassVar[int] = 1000
    metrics: ClassVar[Sequence[Family]] = (
        Family(
            "frames", "counter", "Frames of streams.", {"fate": ["sent", "unchanged", "overtaken"]}
        ),
        Family("uplink_bits", "counter", "Payload and layout sent to the cloud."),
    )

    @asynccontextmanager
    async def running(self, calls: Calls, cells: Cells) -> AsyncIterator[Handlers]:
        from placebits_edge.client import AsyncClient
        from placebits_edge.disk_cache import DiskCache
        from placebits_edge.service.methods import Methods

        storage = DiskCache(self.cache, self.cache_bytes)
        client = AsyncClient(self.cloud, self.phone, storage, region_header=self.region_header)
        async with client:
            methods = Methods(client, calls, cells, self.max_wait_s)
            async with in_background(methods.prepare()):
                yield methods.handlers()
