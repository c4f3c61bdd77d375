"""Kills, full disks and rival writers."""

import errno
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

import placebits
from placebits_core.errors import PlacebitsError
from placebits_core.files import MARKER, claim_folder, holds, sole_writer
from placebits_sim.outputs import REPORT
from tests.serving import PLACEBITS, cloud_server, eventually

SCENARIO = Path(__file__).with_name("format_1") / "scenario.yaml"
JOBS = {
    "simulation": lambda out, phones: placebits.simulate(SCENARIO, out, [f"phones={phones}"]),
    "sweep": lambda out, phones: placebits.sweep(SCENARIO, {"phones": [phones]}, out, 1),
}


def on_show(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.mark.parametrize("kind", JOBS)
def test_a_full_disk_leaves_the_earlier_results_and_a_rerun_replaces_them(kind, tmp_path):
    resource = pytest.importorskip("resource")
    JOBS[kind](tmp_path, 1)
    before, limits = on_show(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    room = len(before[REPORT]) // 2  # for all but the last file
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(OSError, match=REPORT) as caught:
            JOBS[kind](tmp_path, 2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert on_show(tmp_path) == before
    again = JOBS[kind](tmp_path, 2)
    assert on_show(tmp_path).keys() == before.keys()
    assert json.loads((tmp_path / "summary.json").read_text()) == again.summary()
    assert kind != "sweep" or again.reused == 1


@pytest.mark.parametrize("kind", JOBS)
def test_a_second_writer_is_turned_away(kind, tmp_path):
    with sole_writer(claim_folder(tmp_path, kind)), pytest.raises(PlacebitsError, match="Another"):
        JOBS[kind](tmp_path, 1)


def test_tables_of_another_kind_and_a_killed_writers_draft_do_not_outlive_a_rerun(tmp_path):
    placebits.simulate(SCENARIO, tmp_path, ["tables=csv"])
    (tmp_path / ".draft").mkdir()
    (tmp_path / ".draft" / "queries.csv").write_text("half a ta")
    placebits.simulate(SCENARIO, tmp_path)
    assert not list(tmp_path.rglob("*.csv"))
    assert placebits.Run.load(tmp_path).queries.height


def test_a_claim_that_was_cut_short_can_be_made_again(tmp_path):
    (tmp_path / MARKER).touch()
    assert holds(claim_folder(tmp_path, "sweep"), "sweep")


@pytest.mark.parametrize(
    ("send", "number", "status"),
    [
        (os.killpg, signal.SIGINT, 130),
        (os.kill, signal.SIGTERM, 143),
        (os.kill, signal.SIGKILL, -9),
    ],
)
def test_a_signal_leaves_no_process_and_no_traceback(send, number, status, tmp_path):
    command = [PLACEBITS, "sweep", SCENARIO, "--vary", "phones=9000,9001", "--out", tmp_path]
    with subprocess.Popen(
        [*command, "--set", "duration=1 h"], stderr=subprocess.PIPE, start_new_session=True
    ) as sweep:
        parent = psutil.Process(sweep.pid)

        def has_workers():
            assert sweep.poll() is None, sweep.stderr.read()
            return any("--pipe" in each.cmdline() for each in parent.children())

        eventually(has_workers)
        time.sleep(0.2)  # into the workers' imports
        send(sweep.pid, number)
        _, said = sweep.communicate(timeout=60)  # until every process has let go of the pipe
    assert sweep.returncode == status
    assert b"Traceback" not in said
    assert not list(tmp_path.glob("runs/*"))


def test_a_killed_supervisor_leaves_no_worker_and_no_folder():
    with cloud_server(Path(__file__).parents[1] / "cloud/format_1/index") as server:
        sockets = psutil.Process(server.workers[0]).net_connections("unix")
        (private,) = {Path(each.laddr).parent for each in sockets if "placebits-" in each.laddr}
        server.process.kill()
        server.process.communicate(timeout=60)
    assert not private.exists()
