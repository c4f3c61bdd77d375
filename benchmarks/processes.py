"""Running the command, and Python, as a user would: in a new process."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

PLACEBITS = Path(sys.executable).with_name("placebits")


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
    command = [PLACEBITS, *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        printed = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    return Measured(printed, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
