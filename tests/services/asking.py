"""Queries and failures, as the services' tests need them."""

from contextlib import contextmanager

import grpc
import pytest

from placebits_cloud.cloud import Cloud
from placebits_core.geography import Fix
from placebits_core.vision.description import Description
from placebits_edge.identification import identifying
from placebits_edge.phone import Phone
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import drive
from placebits_sim.in_process import InstalledModels


def place_of(photo):
    return photo.lat, photo.lon


def asked_locally(index, photo, codec=""):
    """The query that a phone sends for a photo, and the answer that it gets with no server."""
    cloud = Cloud(index)
    phone = Phone(PhoneSettings(codec), InstalledModels(cloud))
    return drive(identifying(phone, photo.path, place_of(photo), 3, False), cloud.respond)


def asker(client, photo):
    """Asks about one photo again and again, extracting its features only once."""
    description, fix = Description(photo.path), Fix(*place_of(photo))
    return lambda: drive(client.phone.identify(description, fix, 3), client.call).response


@contextmanager
def fails_with(code, words=""):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    details = caught.value.details()
    assert (caught.value.code().name, words in details) == (code, True), details
    assert not any(python in details for python in ("Error", "Traceback", "<class", ".py"))
