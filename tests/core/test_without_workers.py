import os

import numpy as np  # noqa: F401 (it brings a thread pool to hold down)
from threadpoolctl import threadpool_info

from placebits_core.execution.parallel import in_parallel, without_workers


def test_slight_work_stays_in_this_process_on_one_thread():
    def whereabouts(task):
        return task, os.getpid(), {pool["num_threads"] for pool in threadpool_info()}

    with without_workers(True):
        found = list(in_parallel(whereabouts, range(3), "Looking"))
    assert found == [(task, os.getpid(), {1}) for task in range(3)]
