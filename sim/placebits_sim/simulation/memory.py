"""A large fleet spends much of its time waiting for memory. None of this changes a result."""

import ctypes
import gc
import platform
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from placebits_sim.scenario import Fleet

HUGE_PAGE_BYTES = 2**21
MADV_COLLAPSE = 25  # since Linux 6.1; an older one refuses it, and nothing is lost
MANY_PHONES, MANY_QUERIES_EACH = 3000, 30  # fewer do not repay the move to huge pages
SAMPLE_EVERY = 50  # objects, of the thousands on a huge page


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Python would otherwise search every phone for garbage again and again, and find none."""
    thresholds = gc.get_threshold()
    gc.set_threshold(500_000, 10, 1000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def repays_huge_pages(fleets: Iterable[Fleet], duration_s: float) -> bool:
    busy = (fleet for fleet in fleets if fleet.queries_a_phone(duration_s) >= MANY_QUERIES_EACH)
    return sum(fleet.phones for fleet in busy) >= MANY_PHONES


def use_huge_pages() -> None:
    """A phone's objects lie on dozens of small pages, which the processor must look up again each
    time that the phone wakes. An object's `id` is its address."""
    if sys.platform == "linux":
        madvise, size = ctypes.CDLL(None).madvise, ctypes.c_size_t(HUGE_PAGE_BYTES)
        for page in {id(each) // HUGE_PAGE_BYTES for each in gc.get_objects()[::SAMPLE_EVERY]}:
            madvise(ctypes.c_void_p(page * HUGE_PAGE_BYTES), size, MADV_COLLAPSE)


def give_back_memory() -> None:
    """A few objects left in Python's caches would pin all the memory that the queries used, and
    glibc keeps what it has freed."""
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
