"""The phone's requests as gRPC calls, and their failures in plain words."""

import re
from typing import Any

import grpc
from grpc import StatusCode

from placebits_core.errors import PlacebitsError
from placebits_core.rpc.endpoint import REGION_HEADER, Endpoint, Metadata
from placebits_core.rpc.secrets import TOKEN_VARIABLE
from placebits_edge.steps import LinkError, Request
from placebits_proto import services_pb2 as pb
from placebits_proto.services_pb2_grpc import CloudServiceStub

DEFAULT_TIMEOUT_S = 10.0
MODEL_PATIENCE = 6  # times the timeout: one chunk takes 9 s on a 2G link
_NO_CONNECTION = re.compile("failed to connect|errors resolving|DNS resolution")  # gRPC's words
_PASSING = {
    StatusCode.UNAVAILABLE,
    StatusCode.RESOURCE_EXHAUSTED,
    StatusCode.CANCELLED,
    StatusCode.INTERNAL,  # as from a proxy whose replica died halfway through a reply
}
_GIVE_CA = "Name its certificate authority with --ca, or on an edge with --cloud-ca."


class RejectedError(PlacebitsError):
    """The server answered with a status that asking again would not change."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


class OtherServiceError(RejectedError):
    """The server is there, but lacks the method."""


class Link:
    """Starts calls on a channel of either kind: blocking, or asyncio."""

    def __init__(
        self,
        endpoint: Endpoint,
        channel: grpc.Channel | grpc.aio.Channel,
        timeout_s: float,
        region_header: bool,
    ) -> None:
        stub = CloudServiceStub(channel)
        self._methods: dict[type, tuple[Any, float]] = {
            pb.SearchRequest: (stub.Search, timeout_s),
            pb.GetCodebookRequest: (stub.GetCodebook, timeout_s),
            pb.GetCatalogRequest: (stub.GetCatalog, timeout_s),
            pb.GetModelRequest: (stub.GetModel, MODEL_PATIENCE * timeout_s),
        }
        self._endpoint, self._region_header = endpoint, region_header
        self._regions: dict[bytes, int] = {}  # by codebook

    def start(self, request: Request) -> Any:
        method, timeout_s = self._methods[type(request)]
        return method(request, timeout=timeout_s, metadata=self._metadata(request))

    def noted(self, response: object) -> Any:
        if self._region_header and isinstance(response, pb.GetCodebookResponse):
            self._regions[response.name] = response.region
        return response

    def _metadata(self, request: Request) -> Metadata:
        region = None
        if self._region_header and isinstance(request, pb.SearchRequest):
            region = self._regions.get(request.codebook)
        elif self._region_header and isinstance(request, pb.GetCodebookRequest):
            region = request.region
        routing = () if region is None else ((REGION_HEADER, str(region)),)
        return self._endpoint.metadata + routing


def explained(failure: grpc.RpcError, endpoint: Endpoint) -> PlacebitsError:
    """A LinkError if the call is worth making again, and otherwise a RejectedError."""
    code, details, where = failure.code(), failure.details() or "", endpoint.address
    match code:
        case StatusCode.UNAVAILABLE if _NO_CONNECTION.match(details):
            return LinkError(f"Cannot reach {where}: {_why_unreachable(details, endpoint)}")
        case StatusCode.DEADLINE_EXCEEDED:
            return LinkError(f"{where} did not answer in time.")
        case _ if code in _PASSING:
            return LinkError(f"{where} could not answer: {details}")
        case StatusCode.UNAUTHENTICATED:
            return RejectedError(
                code,
                f"{where} wants a token, and got none or another. Give it with --token-file or "
                f"{TOKEN_VARIABLE}, or on an edge with --cloud-token-file.",
            )
        case StatusCode.UNIMPLEMENTED:
            return OtherServiceError(code, f"{where} is another kind of service.")
    return RejectedError(code, f"{where} answered: {details}")


def _why_unreachable(details: str, endpoint: Endpoint) -> str:
    cause = details.lower()
    if "resol" in cause:
        return "its name was not found. Check the spelling."
    if "refused" in cause:
        return "the connection was refused. Is the server running, and on that port?"
    if "verif" in cause or "peer name" in cause:
        return f"its certificate is not trusted for that name. {_GIVE_CA}"
    if "timeout" in cause or "timed out" in cause or "unreachable" in cause:
        return "nothing answered. Check the address, the network and any firewall."
    if endpoint.tls:
        return (
            "TLS failed. The server may want a client certificate (--cert, --key), or may have no "
            "TLS (--insecure, without --ca). On an edge, each of these starts with --cloud-."
        )
    return f"it hung up, as one that uses TLS would. {_GIVE_CA}"
