"""A service as its callers see it: where it is, and how to talk to it safely."""

from dataclasses import dataclass, field
from functools import cached_property

import grpc

from placebits_core.rpc.addresses import Address
from placebits_core.rpc.secrets import (
    TOKEN_HEADER,
    File,
    bearer,
    pem,
    read_token,
    tls_context,
    token_in,
)

REGION_HEADER = "placebits-region"  # optional, for a balancer to hash on
MAX_REPLY_BYTES = 32 * 2**20

Metadata = tuple[tuple[str, str], ...]

_OPTIONS = {
    "grpc.max_receive_message_length": MAX_REPLY_BYTES,
    "grpc.use_local_subchannel_pool": 1,  # or all of a process's channels would reach one worker
    "grpc.http2.bdp_probe": 0,  # its pings cost more bytes than a query does
    "grpc.enable_retries": 0,  # the phone retries, and the machinery costs every call
    # Setting this makes gRPC drop a connection whose data goes unacknowledged for 20 s, as after
    # a change of network. So long an interval sends no pings to speak of.
    "grpc.keepalive_time_ms": 7_200_000,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.min_reconnect_backoff_ms": 5000,  # despite its name, how long connecting may take
}


@dataclass(frozen=True)
class Endpoint:
    """TLS is used beyond loopback unless `insecure`, and anywhere once `ca` or `cert` is given."""

    address: str
    ca: File = None  # by default, the public authorities
    cert: File = None
    key: File = None
    token: str = field(default_factory=read_token, repr=False)
    insecure: bool = False

    def __post_init__(self) -> None:
        Address.parse(self.address)
        tls_context(self.cert, self.key, self.ca)

    @property
    def is_loopback(self) -> bool:
        return Address.parse(self.address).is_loopback

    @property
    def tls(self) -> bool:
        return bool(self.ca or self.cert) or not (self.insecure or self.is_loopback)

    @cached_property
    def metadata(self) -> Metadata:
        """To pass with every call. gRPC's own call credentials would start a thread for each."""
        return ((TOKEN_HEADER, bearer(token_in(self.token, "`token`"))),) if self.token else ()

    def channel(self) -> grpc.Channel:
        """A new connection, shared with no other channel."""
        if self.tls:
            return grpc.secure_channel(self._target, self._credentials, self._options)
        return grpc.insecure_channel(self._target, self._options)

    def async_channel(self) -> grpc.aio.Channel:
        if self.tls:
            return grpc.aio.secure_channel(self._target, self._credentials, self._options)
        return grpc.aio.insecure_channel(self._target, self._options)

    @property
    def _target(self) -> str:
        return f"dns:///{Address.parse(self.address)}"  # a host may be named "unix" or "xds"

    @property
    def _credentials(self) -> grpc.ChannelCredentials:
        return grpc.ssl_channel_credentials(pem(self.ca), pem(self.key), pem(self.cert))

    @property
    def _options(self) -> list[tuple[str, int]]:
        return [*_OPTIONS.items(), ("grpc.enable_http_proxy", int(not self.is_loopback))]
