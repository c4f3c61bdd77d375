"""Several connections to one cloud, used in turn and replaced when they end."""

import asyncio
import ssl
from collections.abc import Callable
from itertools import cycle
from typing import Generic

from placebits_core.rpc.addresses import Address
from placebits_core.rpc.endpoint import Endpoint
from placebits_proto import services_pb2 as pb
from placebits_sim.loadtest.connection import Call, Connection, Ticket
from placebits_sim.loadtest.frames import Failure, Headers

SERVICE = pb.DESCRIPTOR.services_by_name["CloudService"].full_name
CONNECT_S = 5.0
RECONNECT_PAUSE_S = 0.1  # after an attempt that failed


class Channel(Generic[Ticket]):
    def __init__(
        self, endpoint: Endpoint, width: int, ended: Callable[[Call[Ticket], bytes | Failure], None]
    ) -> None:
        self._endpoint, self._ended = endpoint, ended
        self._address, self._tls = Address.parse(endpoint.address), _tls_context(endpoint)
        self._connecting: set[asyncio.Task[None]] = set()
        self._connections = [self._connect(0) for _ in range(width)]
        self._turns = cycle(range(width))
        self._unflushed: set[Connection[Ticket]] = set()

    async def settled(self) -> None:
        """Wait for the connections now being made, so that no query pays for them."""
        await asyncio.gather(*self._connecting)

    def headers(self, method: str, timeout_s: float | None) -> Headers:
        deadline = (("grpc-timeout", f"{round(timeout_s * 1000)}m"),) if timeout_s else ()
        return (
            (":method", "POST"),
            (":scheme", "https" if self._tls else "http"),
            (":path", f"/{SERVICE}/{method}"),
            (":authority", str(self._address)),
            ("te", "trailers"),
            ("content-type", "application/grpc"),
            ("user-agent", "placebits-loadtest"),
            *deadline,
            *self._endpoint.metadata,
        )

    def send(self, call: Call[Ticket]) -> None:
        connection = self._connections[turn := next(self._turns)]
        if connection.retired:
            pause_s = 0 if connection.greeted.is_set() else RECONNECT_PAUSE_S
            connection = self._connections[turn] = self._connect(pause_s)
        connection.send(call)
        self._unflushed.add(connection)

    def cancel(self, call: Call[Ticket]) -> None:
        assert call.connection
        call.connection.cancel(call)
        self._unflushed.add(call.connection)

    def flush(self) -> None:
        """Write what has been sent or cancelled, so that calls due together share a write."""
        while self._unflushed:
            self._unflushed.pop().flush()

    def _send_again(self, call: Call[Ticket]) -> None:
        self.send(call)
        asyncio.get_running_loop().call_soon(self.flush)

    def _connect(self, pause_s: float) -> Connection[Ticket]:
        connection = Connection(self._ended, self._send_again)
        task = asyncio.create_task(self._dial(connection, pause_s))
        self._connecting.add(task)
        task.add_done_callback(self._connecting.remove)
        return connection

    async def _dial(self, connection: Connection[Ticket], pause_s: float) -> None:
        await asyncio.sleep(pause_s)
        try:
            async with asyncio.timeout(CONNECT_S):
                loop = asyncio.get_running_loop()
                await loop.create_connection(lambda: connection, *self._address, ssl=self._tls)
                await connection.greeted.wait()
        except OSError as failure:
            cause = failure.strerror or "nothing answered"
            connection.fail(Failure("UNAVAILABLE", f"Cannot connect: {cause}."))


def _tls_context(endpoint: Endpoint) -> ssl.SSLContext | None:
    if not endpoint.tls:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["h2"])
    if endpoint.ca:
        context.load_verify_locations(endpoint.ca)
    else:
        context.load_default_certs()
    if endpoint.cert:
        context.load_cert_chain(endpoint.cert, endpoint.key)
    return context
