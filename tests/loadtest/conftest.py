import shutil
import subprocess

import pytest

from placebits_core.rpc.endpoint import Endpoint
from placebits_sim.loadtest.options import LoadOptions
from placebits_sim.loadtest.run import run_load_test
from tests.serving import cloud_server


@pytest.fixture(scope="session")
def plain(index):
    with cloud_server(index.folder) as server:
        yield Endpoint(server.address)


@pytest.fixture(scope="session")
def tls(index, tmp_path_factory):
    """One P-256 certificate, as the simulator assumes, which is its own authority."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    command += " -keyout key -out cert -subj /CN=c -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    options = "--tls-cert", folder / "cert", "--tls-key", folder / "key"
    with cloud_server(index.folder, *options) as server:
        yield Endpoint(server.address, ca=folder / "cert")


@pytest.fixture
def load(city):
    def run(cloud, rate_qps=None, duration_s=None, out=None, **options):
        options = LoadOptions(rate_qps, duration_s, **{"max_photos": 4} | options)
        return run_load_test(cloud, city.manifest, options, out)

    return run
