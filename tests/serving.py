"""Real services for tests, on free loopback ports.

with cloud_server(index.folder) as server:
    Client(server.address).identify(photo)
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc
import pytest
from prometheus_client.parser import text_string_to_metric_families

from placebits_core.rpc.endpoint import Endpoint

PLACEBITS = str(Path(sys.executable).with_name("placebits"))
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


@dataclass
class Server:
    process: subprocess.Popen
    log_file: Path
    address: str
    metrics: str
    workers: list[int]  # process ids

    def kill(self):
        for pid in (self.process.pid, *self.workers):
            os.kill(pid, signal.SIGKILL)

    def events(self):
        return [json.loads(line) for line in self.log_file.read_text().splitlines()]

    def metrics_page(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.metrics}/metrics") as page:
            return page.read().decode()

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.metrics_page())
            for sample in family.samples
            if sample.name == f"placebits_{name}" and labels.items() <= sample.labels.items()
        )


@contextmanager
def service(*arguments, listen="127.0.0.1:0"):
    command = [PLACEBITS, "serve", *map(str, arguments), "--json"]
    command += ["--listen", listen, "--metrics", "127.0.0.1:0"]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        try:
            ready = process.stdout.readline()
            assert ready, Path(log.name).read_text()
            yield Server(process, Path(log.name), **json.loads(ready))
        finally:
            process.terminate()


def cloud_server(index_folder, *options, workers=1, listen="127.0.0.1:0"):
    return service("cloud", index_folder, "--workers", workers, *options, listen=listen)


def edge_server(cloud_address, *options):
    return service("edge", "--cloud", cloud_address, *options)


def certificate(folder, name):
    """The files of a P-256 certificate for 127.0.0.1, which is its own authority, and its key."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    command += f" -keyout {name}.key -out {name}.pem -subj /CN={name}"
    command += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.pem", folder / f"{name}.key"


@contextmanager
def silent_port():
    """A loopback address that is ours, and at which nothing listens."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@contextmanager
def balancer(first, second):
    """The address of nginx, run as deploy/nginx.conf has it in front of two servers."""
    settings = (Path(__file__).parents[1] / "deploy" / "nginx.conf").read_text()
    with silent_port() as front, tempfile.TemporaryDirectory() as folder:
        for port, address in {50051: front, 50061: first.address, 50062: second.address}.items():
            settings = settings.replace(f"127.0.0.1:{port} ", f"{address} ")
        Path(folder).chmod(0o755)  # started by root, its workers run as nobody
        Path(folder, "nginx.conf").write_text(settings)
        with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf"]) as nginx:
            try:
                with Endpoint(front).channel() as channel:
                    grpc.channel_ready_future(channel).result(60)
                yield front
            finally:
                nginx.terminate()


def eventually(condition, patience_s=60):
    """Wait until `condition` gives something true, and return it."""
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
