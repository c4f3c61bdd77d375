import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from placebits.cli.main import app
from placebits_core.errors import PlacebitsError
from tests.loadtest.scripted import scripted_cloud
from tests.serving import PLACEBITS, eventually

FIXED_KEYS = {"sent", "ok", "errors", "achieved_qps", "latency_p50_ms", "latency_p99_ms", "top1"}


def arguments(address, city, line):
    return ["loadtest", address, "--photos", str(city.manifest), "--max-photos=2", *line.split()]


@pytest.fixture(autouse=True)
def own_signals():
    before = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, before)


def test_thresholds_decide_the_exit_status(plain, city):
    line = "--rate 100 --duration 0.1 --timeout 60 --max errors=0"
    met = CliRunner().invoke(app, arguments(plain.address, city, f"{line} --json"))
    assert met.exit_code == 0 and json.loads(met.stdout).keys() >= FIXED_KEYS
    missed = CliRunner().invoke(
        app, arguments(plain.address, city, f"{line} --min achieved_qps=500")
    )
    assert missed.exit_code == 1 and "Failed: achieved_qps is" in missed.stdout
    assert json.loads(met.stdout)["generated_photos"] and "generated, not real" in missed.stdout


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--rate 10", "--rate and --duration"),
        ("--rate 0 --duration 1", "--rate must be from"),
        ("--rate nan --duration 1", "--rate must be from"),
        ("--rate 1e9 --duration 1", "2,000,000"),
        ("--rate 1 --duration inf", "--duration must be from"),
        ("--rate 1 --duration 1 --steps 3", "--ramp-to"),
        ("--rate 1 --duration 1 --find-max", "objective"),
        ("--rate 1 --duration 1 --max latency_p99=5", "Did you mean 'latency_p99_ms'"),
        ("--rate 1 --duration 1 --max errors=few", "not a threshold"),
        ("--rate 1 --duration 1 --min top1=80", "write 0.05"),
        ("--rate 1 --replay somewhere", "its own times"),
        ("--replay nowhere", "no finished simulation"),
        ("--rate 1 --duration 1 --codec boots", "boost"),
    ],
)
def test_a_mistake_is_named(plain, city, line, words):
    with pytest.raises(PlacebitsError, match=words):
        CliRunner().invoke(app, arguments(plain.address, city, line), catch_exceptions=False)


@pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="children are found in /proc")
def test_ctrl_c_prints_what_there_is_and_leaves_no_process(index, city):
    with scripted_cloud(index) as cloud:
        search = "--rate 100 --duration 120 --find-max --max errors=99999"
        line = arguments(cloud.address, city, f"{search} --processes 2 --json")
        with subprocess.Popen([PLACEBITS, *line], stdout=subprocess.PIPE, process_group=0) as test:
            try:
                eventually(lambda: cloud.searches > 20)
                children = Path(f"/proc/{test.pid}/task/{test.pid}/children").read_text().split()
                os.killpg(test.pid, signal.SIGINT)  # as a terminal does
                results = json.loads(test.communicate(timeout=60)[0])
            finally:
                test.kill()
    assert (test.returncode, results["interrupted"]) == (130, True)
    assert 20 < cloud.searches <= results["sent"] and results["duration_s"] < 120
    assert results["max_rate_qps"] is None  # its one trial was cut short
    assert len(children) == 2 and not any(Path(f"/proc/{pid}").exists() for pid in children)
