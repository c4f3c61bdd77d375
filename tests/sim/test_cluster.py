"""On a real Dask scheduler with two worker processes, on loopback."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil
import pytest

import placebits
from placebits_core import extras
from placebits_core.errors import PlacebitsError
from placebits_core.execution.parallel import in_parallel, on_cluster, without_workers
from tests.serving import eventually, silent_port

distributed = pytest.importorskip("distributed")

from placebits_core.execution import cluster  # noqa: E402

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def dask(stack, folder, *arguments):
    """With a working folder, cache and thread settings that are not the test's."""
    own = {"PLACEBITS_CACHE": str(folder / "cache"), "OMP_NUM_THREADS": "4"}
    command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
    log = stack.enter_context((folder / "log").open("a"))
    process = subprocess.Popen(command, cwd=folder, env=os.environ | own, stderr=log)
    stack.enter_context(process)
    stack.callback(process.terminate)


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    with ExitStack() as stack:
        dask(stack, folder, "scheduler", "--port", "0", "--scheduler-file", "address.json")
        with distributed.Client(scheduler_file=folder / "address.json", timeout=60) as client:
            address = client.scheduler.address
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(cluster, "WORKERLESS_S", 0)
                with pytest.raises(PlacebitsError, match="has no workers"):
                    run_on(address, folder, str, [1, 2])
            workers = ["--nworkers", "2", "--nthreads", "1", "--local-directory", str(folder)]
            dask(stack, folder, "worker", address, *workers)
            client.wait_for_workers(2, timeout=60)
        yield address


def run_on(scheduler, out, work, tasks):
    with on_cluster(scheduler, out):
        return list(in_parallel(work, tasks, ""))


def files_of(folder):
    files = (file for file in folder.rglob("[!.]*") if file.is_file())
    return {file.relative_to(folder): file.read_bytes() for file in files}


def killing_a_worker(scheduler, job, has_begun):
    """The result of `job`, with SIGKILL for a worker that is at a task once it has begun."""
    with distributed.Client(scheduler) as client, ThreadPoolExecutor(1) as thread:
        client.wait_for_workers(2, timeout=60)
        pids, running = client.run(os.getpid), thread.submit(job)

        def busy():
            assert not running.done(), running.result()
            return has_begun() and [name for name, keys in client.processing().items() if keys]

        victim = psutil.Process(pids[eventually(busy)[0]])
        helpers = victim.children()
        victim.send_signal(signal.SIGKILL)
        result = running.result()
    eventually(lambda: not any(map(is_alive, helpers)))
    return result


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_an_index_is_the_local_one_even_if_a_worker_is_killed(scheduler, city, tmp_path):
    options = {"codecs": ["projection", "boost"], "regions": 2, "words": 256}
    build = partial(placebits.build, city.manifest, **options)
    local, spread = tmp_path / "local", tmp_path / "spread"
    killing_a_worker(scheduler, partial(build, spread, scheduler), lambda: files_of(spread))
    with without_workers(True):  # which spares starting two more processes
        build(local)
    assert Path("manifest.json") in files_of(local)
    assert files_of(spread) == files_of(local)


def test_a_sweep_is_the_local_one_even_if_a_worker_is_killed(
    scheduler, city, index, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    written = {"index": str(index.folder), "photos": str(city.manifest), "duration": "15 min"}
    Path("a.yaml").write_text(json.dumps(written | {"fleets": [{"name": "a", "phones": 2}]}))
    sweep = partial(placebits.sweep, "a.yaml", {"codec": ["boost", "projection"]}, replications=3)
    job = partial(sweep, "spread", scheduler=scheduler)
    killing_a_worker(scheduler, job, lambda: list(tmp_path.glob("spread/runs/*.json")))
    with without_workers(True):
        assert sweep("local").runs.height == 6
    assert files_of(tmp_path / "spread") == files_of(tmp_path / "local")


def test_equal_tasks_each_run_with_one_thread_and_may_be_parallel_themselves(scheduler, tmp_path):
    def work(tally):
        with tally.open("a") as file:
            file.write("x")
        pids = set(in_parallel(lambda _: os.getpid(), range(3), ""))
        return os.environ["OMP_NUM_THREADS"], os.environ["PLACEBITS_CACHE"], pids == {os.getpid()}

    results = run_on(scheduler, tmp_path, work, [tmp_path / "tally"] * 4)
    assert results == [("1", os.environ["PLACEBITS_CACHE"], True)] * 4
    assert (tmp_path / "tally").read_text() == "xxxx"


def test_errors_arrive_as_themselves(scheduler, tmp_path):
    def refuse(number):
        raise PlacebitsError(f"Not {number}.")

    with pytest.raises(PlacebitsError, match=r"^Not 1\.$"):
        run_on(scheduler, tmp_path, refuse, [1, 2])
    with pytest.raises(FileNotFoundError) as caught:
        run_on(scheduler, tmp_path, Path.read_bytes, [tmp_path / "gone"] * 2)
    assert caught.value.filename == str(tmp_path / "gone")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_file_or_folder_that_workers_do_not_share_is_named(scheduler, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photo.jpg").touch()
    private = Path("/proc/self/cwd")  # another folder to each process, as a local disk would be
    with pytest.raises(PlacebitsError, match=f"cannot read {private}/photo.jpg"):
        run_on(scheduler, tmp_path, str, [private / "photo.jpg"] * 2)
    with pytest.raises(PlacebitsError, match="Choose an output folder"):
        run_on(scheduler, private / "out", str, [1, 2])
    monkeypatch.setenv("PLACEBITS_CACHE", str(private / "cache"))
    with pytest.raises(PlacebitsError, match="Set PLACEBITS_CACHE"):
        run_on(scheduler, tmp_path, str, [1, 2])


def test_a_worker_of_another_version_is_refused(scheduler, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "version", lambda name: "99.0")
    with pytest.raises(PlacebitsError, match=r"has placebits .*, and this machine has 99\.0"):
        run_on(scheduler, tmp_path, str, [1, 2])


def test_an_absent_scheduler_or_extra_is_named_before_anything_is_written(
    city, tmp_path, monkeypatch
):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.1)
    with silent_port() as address, pytest.raises(PlacebitsError, match="No Dask scheduler"):
        placebits.study(city.manifest, tmp_path / "out", scheduler=address)
    monkeypatch.setitem(extras.MODULES, "cluster", ("not_installed",))
    with pytest.raises(PlacebitsError, match="needs the extra 'cluster'"):
        placebits.build(city.manifest, tmp_path / "out", scheduler=address)
    assert not list(tmp_path.iterdir())
