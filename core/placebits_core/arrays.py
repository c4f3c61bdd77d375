"""The kinds of array that pass between modules, and a few things often done to them."""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

Array = TypeVar("Array", bound=NDArray[Any])


def frozen(array: Array) -> Array:
    """A read-only view, since numba compiles again for each mix of writable arguments."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return cast(Array, view)


def unit(vectors: Floats) -> Floats:
    """Scaled to length 1 along the last axis. Zero stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(lengths, 1e-12)
    return scaled


def spans(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Every number from each start up to its end, after the row of the start that it came from."""
    sizes = ends - starts
    rows = np.repeat(np.arange(len(sizes)), sizes)
    return rows, np.arange(len(rows)) + (ends - np.cumsum(sizes))[rows]


def occurrences(wanted: Ints, ascending: Ints) -> tuple[Ints, Ints]:
    """Every pair of a place in `wanted` and a place in `ascending` that hold the same value."""
    return spans(np.searchsorted(ascending, wanted), np.searchsorted(ascending, wanted, "right"))


def turns(owners: Ints) -> Ints:
    """For each, how many before it have the same owner."""
    order = np.argsort(owners, kind="stable")
    before = np.empty(len(owners), np.int64)
    before[order] = np.arange(len(owners)) - np.searchsorted(owners[order], owners[order])
    return before
