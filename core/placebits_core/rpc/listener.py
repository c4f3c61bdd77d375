"""Where a service listens, and whom it lets in."""

import errno
import socket
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from placebits_core.errors import PlacebitsError
from placebits_core.rpc.addresses import Address
from placebits_core.rpc.secrets import TOKEN_VARIABLE, pem, read_token, tls_context


@dataclass(frozen=True)
class Listener:
    """One that would be open to a network cannot be made without saying `insecure`."""

    address: str
    cert: Path | None = None
    key: Path | None = None
    client_ca: Path | None = None  # callers must then show a certificate that it signed
    token: str = field(default_factory=read_token, repr=False)
    insecure: bool = False

    def __post_init__(self) -> None:
        tls_context(self.cert, self.key, self.client_ca)
        if self.client_ca and not self.cert:
            raise PlacebitsError("--client-ca needs TLS. Add --tls-cert and --tls-key.")
        guarded = self.cert and (self.token or self.client_ca)
        if not (Address.parse(self.address).is_loopback or guarded or self.insecure):
            raise PlacebitsError(
                f"{self.address} is open to other machines, so it needs TLS (--tls-cert and "
                f"--tls-key) with a token (--token-file or {TOKEN_VARIABLE}) or client "
                "certificates (--client-ca). On a network that you trust, pass --insecure."
            )

    def attach(self, server: grpc.aio.Server, address: Address) -> None:
        try:
            if self.cert and self.key:
                pair = self.key.read_bytes(), self.cert.read_bytes()
                tls = grpc.ssl_server_credentials([pair], pem(self.client_ca), bool(self.client_ca))
                server.add_secure_port(str(address), tls)
            else:
                server.add_insecure_port(str(address))
        except RuntimeError:
            raise cannot_listen(address, "It was taken during start-up") from None


def reserve(address: Address, shared: bool) -> socket.socket:
    """Hold a port for workers to listen on. gRPC alone would silently join another server's."""
    try:
        holder = bound(address, reuse=False)
    except PlacebitsError:
        holder = bound(address, reuse=True)  # an earlier run's connections may still linger
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT if shared else socket.SO_REUSEADDR, 1)
    return holder


def bound(address: Address, reuse: bool) -> socket.socket:
    holder = socket.socket(socket.AF_INET6 if ":" in address.host else socket.AF_INET)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, reuse)
    try:
        holder.bind(address)
    except OSError as failure:
        holder.close()
        in_use = failure.errno == errno.EADDRINUSE
        raise cannot_listen(address, "The port is in use" if in_use else failure.strerror) from None
    return holder


def address_of(holder: socket.socket) -> Address:
    return Address(*holder.getsockname()[:2])


def cannot_listen(address: Address, cause: str | None) -> PlacebitsError:
    return PlacebitsError(
        f"Cannot listen on {address}. {cause}. Choose another address; port 0 takes any free one."
    )
