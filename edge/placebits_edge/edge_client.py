"""Handing a whole photo to an edge service."""

from pathlib import Path

import grpc

from placebits_core.geography import Fix
from placebits_core.rpc.endpoint import Endpoint
from placebits_core.vision.photos import read_photo
from placebits_edge.identification import Identification, Match, naming
from placebits_edge.link import explained
from placebits_proto import services_pb2 as pb
from placebits_proto.services_pb2_grpc import EdgeServiceStub

TIMEOUT_S = 120.0  # the edge may first have a model to download


def identify_at_edge(edge: Endpoint, photo: Path, at: Fix | None, top: int) -> Identification:
    position = pb.Position(**at._asdict()) if at else None
    with naming(photo):
        request = pb.IdentifyRequest(photo=read_photo(photo), position=position, top=top)
    with edge.channel() as channel:
        try:
            found = EdgeServiceStub(channel).Identify(request, TIMEOUT_S, edge.metadata)
        except grpc.RpcError as failure:
            raise explained(failure, edge) from None
    return Identification(found.bits, found.unknown, list(map(Match.from_message, found.matches)))
