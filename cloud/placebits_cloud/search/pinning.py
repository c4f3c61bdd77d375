"""Handing compiled code a tuple of arrays as one address.

numba reads every array's Python object at every call. Among a thousand regions none of those is in
the processor's cache, and fetching them takes longer than the search.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from placebits_core.arrays import Bytes
from placebits_core.compiled import compiled

PIN_BYTES = 768
LINE_BYTES = 64  # what a processor fetches at a time


@compiled
def pin(value: tuple[Any, ...], place: Bytes) -> int:
    """Write the value into `place`, and return its address. Both must outlive any use of that."""
    _store(value, place.ctypes.data)
    return place.ctypes.data


@intrinsic
def _store(typing: Any, value: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        stored = context.get_data_type(value)
        assert context.get_abi_sizeof(stored) <= PIN_BYTES
        context.pack_value(
            builder, value, arguments[0], builder.inttoptr(arguments[1], stored.as_pointer())
        )

    return types.void(value, address), generate


@intrinsic
def pinned(typing: Any, kind: Any, address: Any) -> Any:
    """The value at an address. `kind` is numba's type of what was pinned there."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_data_type(kind.instance_type).as_pointer()
        return context.unpack_value(
            builder, kind.instance_type, builder.inttoptr(arguments[1], pointer)
        )

    return kind.instance_type(kind, address), generate


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Start to fetch from memory, without waiting. Any address is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        fetch = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=shape)
        reading, into_level_2, data = map(number, (0, 2, 1))
        builder.call(fetch, [builder.inttoptr(arguments[0], pointer), reading, into_level_2, data])

    return types.void(address), generate
