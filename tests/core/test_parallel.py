import os
import signal
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import loky
import numpy  # noqa: F401 (which loads a BLAS)
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from placebits_core.errors import PlacebitsError
from placebits_core.execution.parallel import AHEAD, in_parallel


class Numbers(Sequence):
    """Lazy, with no slices, and remembers how far it was read."""

    def __init__(self, count):
        self.count, self.read = count, 0

    def __len__(self):
        return self.count

    def __getitem__(self, number):
        self.read = max(self.read, number + 1)
        return range(self.count)[number]


@pytest.mark.parametrize(("count", "chunk"), [(0, 1), (1, 1), (7, 3), (2000, 2)])
def test_results_come_in_order_and_tasks_are_read_a_bounded_way_ahead(count, chunk):
    tasks, results = Numbers(count), []
    for result in in_parallel(str, tasks, "", chunk):
        assert tasks.read <= len(results) + AHEAD * loky.cpu_count() * chunk
        results.append(result)
    assert results == [str(number) for number in range(count)]


@pytest.mark.skipif(loky.cpu_count() < 2, reason="needs two cores")
def test_a_lone_task_gets_one_thread_as_in_a_worker():
    with threadpool_limits(2):
        (pools,) = in_parallel(lambda _: threadpool_info(), [0], "")
    assert {pool["num_threads"] for pool in pools} == {1}


def test_a_slow_task_does_not_hold_up_the_rest(tmp_path):
    def first_waits_for_last(sign, number):
        if number == 49:
            sign.touch()
        deadline = time.monotonic() + 60
        while number == 0 and not sign.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        return sign.exists()

    first, *_ = in_parallel(partial(first_waits_for_last, tmp_path / "sign"), range(50), "")
    assert first


def test_a_killed_worker_is_explained_and_the_next_call_works():
    with pytest.raises(PlacebitsError, match="want of memory"):
        list(in_parallel(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(20), ""))
    assert list(in_parallel(abs, [-1, -2], "")) == [1, 2]


def test_kept_workers_follow_the_caller_to_another_folder(tmp_path, monkeypatch):
    list(in_parallel(abs, [-1, -2], ""))
    monkeypatch.chdir(tmp_path)
    assert set(in_parallel(Path.resolve, [Path("a")] * 4, "")) == {tmp_path.resolve() / "a"}
