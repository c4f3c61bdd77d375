"""Compiling the steps of a search, which call one another across files.

They allocate nothing, and write into arrays that they are given. That lets numba's counting of
references be turned off, which took as long as the arithmetic.
"""

import sys
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np
from numba import typeof
from numba.extending import is_jitted

from placebits_core.compiling.jit import jit

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Sums may be taken in any order, so that loops vectorise. Infinity keeps its meaning; NaN does not.
FAST_MATHS = {"reassoc", "contract", "arcp", "nsz", "nnan"}
OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": FAST_MATHS,
    "forceinline": True,
    "no_cfunc_wrapper": True,
}

# A plain 64-bit integer. numba would compile a callee again for a literal or an unsigned one.
int64 = cast(Callable[[Any], int], np.int64)


def compiled(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """numba's njit, with a cache that lapses when a function imported from another file changes.

    Left alone, numba looks only at the caller's file, and would run old code after an upgrade.
    """
    module = sys.modules[function.__module__]
    callees = [each.py_func.__qualname__ for each in vars(module).values() if is_jitted(each)]
    sources = Path(function.__code__.co_filename).read_bytes() + " ".join(callees).encode()
    function.__qualname__ += "_" + sha256(sources).hexdigest()[:8]  # the cache's file bears it
    return jit(**OPTIONS)(function)


def inlined(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a step with one caller, in its file. Compiled apart, all below it is optimised twice."""
    return jit(inline="always", **OPTIONS)(function)


def type_of(value: object) -> Any:
    return cast(Any, typeof)(value)


def specialised(
    function: Callable[Arguments, Result], *examples: object
) -> Callable[Arguments, Result]:
    """A compiled function for arguments of just these types, which it does not check.

    Working out the types of a few tuples of arrays takes numba as long as a search does.
    """
    signature = tuple(map(type_of, examples))
    return cast(Callable[Arguments, Result], cast(Any, function).compile(signature))
