import pytest

from placebits_core.inputs.collection import read_queries
from placebits_core.rpc.endpoint import Endpoint
from placebits_proto.services_pb2_grpc import CloudServiceStub
from tests.serving import cloud_server


@pytest.fixture(scope="session")
def photos(city):
    """Query photos from both ends of the city."""
    queries = read_queries(city.manifest)
    return queries[:: len(queries) // 4]


@pytest.fixture(scope="session")
def cloud(index):
    with cloud_server(index.folder, "--log-level", "debug") as server:
        yield server


@pytest.fixture
def stub(cloud):
    with Endpoint(cloud.address).channel() as channel:
        yield CloudServiceStub(channel)
