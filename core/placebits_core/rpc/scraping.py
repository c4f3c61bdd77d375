"""The HTTP port that Prometheus scrapes, guarded as the service itself is."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.registry import Collector

from placebits_core.rpc.addresses import Address
from placebits_core.rpc.listener import Listener, address_of, bound
from placebits_core.rpc.secrets import TOKEN_HEADER, bears, tls_context


@contextmanager
def exposing(metrics: Collector, listener: Listener) -> Iterator[Address]:
    class Scrape(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            if listener.token and not bears(self.headers.get(TOKEN_HEADER, ""), listener.token):
                return self.send_error(HTTPStatus.UNAUTHORIZED)
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", CONTENT_TYPE_LATEST)
            self.send_header("Content-Length", str(len(page := generate_latest(metrics))))
            self.end_headers()
            self.wfile.write(page)
            return None

        def log_message(self, format: str, *args: object) -> None:
            """Scrapes are not news."""

    address = Address.parse(listener.address)
    with _QuietServer(address, Scrape, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = bound(address, reuse=True)
        if listener.cert:
            context = tls_context(listener.cert, listener.key, listener.client_ca)
            # Put off to the caller's own thread, a slow handshake holds up no other.
            server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield address_of(server.socket)
        finally:
            server.shutdown()


class _QuietServer(ThreadingHTTPServer):
    def handle_error(self, request: object, client_address: object) -> None:
        """A failed handshake or a caller that hung up is the caller's business."""
