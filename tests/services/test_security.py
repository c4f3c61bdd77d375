import ssl
import urllib.error
import urllib.request
from dataclasses import replace

import pytest

from placebits.local import LocalClient
from placebits_core.errors import PlacebitsError
from placebits_core.rpc.addresses import Address
from placebits_core.rpc.endpoint import Endpoint
from placebits_core.rpc.listener import Listener
from placebits_core.rpc.secrets import read_token
from placebits_edge.client import Client
from placebits_edge.edge_client import identify_at_edge
from placebits_edge.settings import PhoneSettings
from placebits_proto import services_pb2 as pb
from placebits_proto.services_pb2_grpc import CloudServiceStub
from placebits_sim.loadtest.options import LoadOptions
from placebits_sim.loadtest.run import run_load_test
from tests.services.asking import fails_with
from tests.serving import certificate, cloud_server, edge_server

TOKEN = "f00d-5ec2e7"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for name in ("server", "phone", "stranger"):
        certificate(folder, name)
    (folder / "token").write_text(TOKEN + "\n")
    return folder


@pytest.fixture(scope="module")
def guarded(index, keys):
    files = {"tls-cert": "server.pem", "tls-key": "server.key", "client-ca": "phone.pem"}
    options = [
        f"--{name}={keys / file}" for name, file in (files | {"token-file": "token"}).items()
    ]
    with cloud_server(index.folder, *options, "--log-level", "debug") as server:
        yield server


@pytest.fixture
def trusted(guarded, keys):
    return Endpoint(
        guarded.address, keys / "server.pem", keys / "phone.pem", keys / "phone.key", TOKEN
    )


def catalog_from(endpoint):
    with Client(endpoint) as client:
        return client.call(pb.GetCatalogRequest())


def test_a_caller_with_certificate_and_token_is_served(trusted, index):
    assert catalog_from(trusted).name == index.catalog.name
    as_typed = {name: str(getattr(trusted, name)) for name in ("ca", "cert", "key")}
    assert catalog_from(replace(trusted, **as_typed, token=TOKEN + "\n")).name == index.catalog.name


def test_every_other_caller_is_told_what_it_lacks(trusted, guarded, keys):
    stranger = {"cert": keys / "stranger.pem", "key": keys / "stranger.key"}
    for change, words in [
        ({"token": ""}, "wants a token"),
        ({"token": TOKEN + "0"}, "on an edge with --cloud-token-file"),
        ({"cert": None, "key": None}, "client certificate"),
        (stranger, "client certificate"),
        ({"ca": keys / "stranger.pem"}, "not trusted"),
        ({"ca": None, "cert": None, "key": None}, "uses TLS"),
    ]:
        with pytest.raises(PlacebitsError, match=words):
            catalog_from(replace(trusted, **change))
    with trusted.channel() as channel, fails_with("UNAUTHENTICATED"):
        list(CloudServiceStub(channel).Session(iter([])))
    assert TOKEN not in guarded.log_file.read_text() + repr(trusted)


def test_the_load_tester_shows_both_and_writes_no_token_down(trusted, city, tmp_path):
    options = LoadOptions(100, 0.2, downloads=0.25, max_photos=1, timeout_s=60, connections=2)
    figures = run_load_test(trusted, city.manifest, options, tmp_path).figures
    assert (figures.ok, figures.downloads, figures.errors_by_cause) == (20, 5, {})
    assert not any(TOKEN in file.read_text() for file in tmp_path.iterdir())


def test_an_edge_shows_both_to_its_cloud_and_refines_as_it_was_told(guarded, keys, index, photos):
    files = {"ca": "server.pem", "cert": "phone.pem", "key": "phone.key", "token-file": "token"}
    options = [f"--cloud-{name}={keys / file}" for name, file in files.items()]
    options += ["--codec=boost", "--no-position", "--refine=600"]
    with edge_server(guarded.address, *options) as edge:
        found = [identify_at_edge(Endpoint(edge.address), each.path, None, 3) for each in photos]
    local = LocalClient(index.folder, PhoneSettings("boost", send_position=False, refine_bytes=600))
    assert found == [local.identify(photo.path) for photo in photos]
    assert max(each.bits for each in found) > 800  # only a layout is that long


def test_metrics_are_guarded_like_the_service(guarded, keys):
    def scrape(token):
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        headers = {"Authorization": f"Bearer {token}"}
        request = urllib.request.Request(f"https://{guarded.metrics}/metrics", headers=headers)
        with urllib.request.build_opener(*handlers).open(request) as page:
            return page.read()

    context = ssl.create_default_context(cafile=keys / "server.pem")
    with pytest.raises(OSError):
        scrape(TOKEN)
    context.load_cert_chain(keys / "phone.pem", keys / "phone.key")
    with pytest.raises(urllib.error.HTTPError, match="401"):
        scrape("guess")
    assert b"placebits_workers 1.0" in scrape(TOKEN)


# Making a Listener or an Endpoint opens no socket.
@pytest.mark.parametrize("address", ["0.0.0.0:1", "[::]:1", "192.0.2.1:1", "localhost.example:1"])
def test_beyond_loopback_needs_tls_and_a_check_of_callers(address, keys):
    tls = {"cert": keys / "server.pem", "key": keys / "server.key"}
    for too_little in ({}, tls, {"token": TOKEN}):
        with pytest.raises(PlacebitsError, match="open to other machines"):
            Listener(address, **too_little)
    for enough in (tls | {"token": TOKEN}, tls | {"client_ca": keys / "phone.pem"}):
        assert Listener(address, **enough).cert
    assert Listener(address, insecure=True)
    assert Endpoint(address).tls
    assert not Endpoint(address, insecure=True).tls


@pytest.mark.parametrize("address", ["127.0.0.1:1", "127.9.9.9:1", "[::1]:1", " LocalHost:1 "])
def test_loopback_needs_nothing(address):
    assert Listener(address)
    assert not Endpoint(address).tls


@pytest.mark.parametrize(
    "text", ["50051", ":50051", "host", "http://host:1", "host:65536", "::1:5"]
)
def test_what_is_no_address(text):
    with pytest.raises(PlacebitsError, match="Write HOST:PORT"):
        Address.parse(text)


def test_a_bad_certificate_is_named(keys):
    for files, words in [
        ({"cert": "server.pem"}, "go together"),
        ({"cert": "server.pem", "key": "phone.key"}, r"phone\.key is not the unencrypted key"),
        ({"cert": "token", "key": "phone.key"}, "token is not in PEM"),
        ({"client_ca": "phone.key"}, "holds no certificate"),
        ({"client_ca": "phone.pem"}, "needs TLS"),
    ]:
        with pytest.raises(PlacebitsError, match=words):
            Listener("127.0.0.1:0", **{name: keys / file for name, file in files.items()})


def test_a_token_comes_from_a_file_or_the_environment_and_is_never_empty(tmp_path, monkeypatch):
    file = tmp_path / "token"
    monkeypatch.setenv("PLACEBITS_TOKEN", "other")
    assert Endpoint("localhost:1").metadata == (("authorization", "Bearer other"),)
    for encoding in ("utf-8", "utf-8-sig"):
        file.write_text(f" {TOKEN}\r\n", encoding)
        assert read_token(file) == TOKEN
    file.write_text("\n")
    monkeypatch.setenv("PLACEBITS_TOKEN", "")
    for source in (file, None):
        with pytest.raises(PlacebitsError, match="must hold a token"):
            read_token(source)
