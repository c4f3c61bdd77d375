"""A cloud with one worker, for a benchmark to call."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def serving(index: Path) -> Iterator[tuple[str, int]]:
    """Its address, and its worker's process id."""
    command = [Path(sys.executable).with_name("placebits"), "serve", "cloud", index]
    command += ["--listen", "127.0.0.1:0", "--workers", "1", "--log-level", "error", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            ready = json.loads(server.stdout.readline())
            yield ready["address"], ready["workers"][0]
        finally:
            server.terminate()
