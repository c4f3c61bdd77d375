"""Timing the real stages, for a device's profile and for a study."""

import math
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def even_sample(items: Sequence[Item], most: int) -> Sequence[Item]:
    return items[:: math.ceil(len(items) / most)]


def mean_cpu_s(work: Callable[[Item], object], items: Sequence[Item]) -> float:
    work(items[0])  # loads libraries and compiled code, and fills the caches of earlier stages
    start = time.process_time()
    for item in items:
        work(item)
    return (time.process_time() - start) / len(items)
