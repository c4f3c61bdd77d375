"""Running the command, and Python, as a user would: in a new process."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from benchmarks.timing import cpu_s

PLACEBITS = Path(sys.executable).with_name("placebits")
GLANCE_S = 0.1


class Measured(NamedTuple):
    printed: Any
    cpu_s: float
    peak_bytes: int


def run(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{done.args} failed:\n{done.stderr}")


def importing(libraries: str) -> None:
    run(sys.executable, "-c", f"import {libraries}")


def measured(*arguments: object) -> Measured:
    """One placebits command, with its JSON and what it used."""
    command, peaks_kib = [PLACEBITS, *map(str, arguments), "--json"], []

    def watch() -> None:
        # The peak that `wait4` reports would be this process's, if that is the larger.
        with subprocess.Popen(command, stdout=printed) as process:
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peaks_kib.extend(map(int, re.findall(r"VmHWM:\s*(\d+)", status)))
                time.sleep(GLANCE_S)
        if process.returncode:
            raise RuntimeError(f"{command} failed.")

    with TemporaryFile() as printed:
        spent_s = cpu_s(watch)
        printed.seek(0)
        return Measured(json.load(printed), spent_s, 1024 * peaks_kib[-1])
