import pytest

from placebits_core.rpc.endpoint import Endpoint
from placebits_sim.loadtest.options import LoadOptions
from placebits_sim.loadtest.run import run_load_test
from tests.serving import certificate, cloud_server


@pytest.fixture(scope="session")
def plain(index):
    with cloud_server(index.folder) as server:
        yield Endpoint(server.address)


@pytest.fixture(scope="session")
def tls(index, tmp_path_factory):
    """One P-256 certificate, as the simulator assumes."""
    cert, key = certificate(tmp_path_factory.mktemp("tls"), "c")
    with cloud_server(index.folder, "--tls-cert", cert, "--tls-key", key) as server:
        yield Endpoint(server.address, ca=cert)


@pytest.fixture
def load(city):
    def run(cloud, rate_qps=None, duration_s=None, out=None, **options):
        options = LoadOptions(rate_qps, duration_s, **{"max_photos": 4} | options)
        return run_load_test(cloud, city.manifest, options, out)

    return run
