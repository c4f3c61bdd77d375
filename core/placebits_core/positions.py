"""Fixes as they cross the wire."""

from placebits_core.geography import DEFAULT_ACCURACY_M, Fix
from placebits_proto import services_pb2 as pb


def fix_from(position: pb.Position) -> Fix:
    accuracy_m = position.accuracy_m if position.HasField("accuracy_m") else DEFAULT_ACCURACY_M
    return Fix(position.lat, position.lon, accuracy_m).checked()
