"""The processor's hint to start loading memory, which numba does not offer by itself."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LINE_BYTES = 64  # what a processor fetches at a time
FOR_READING, IN_EVERY_CACHE, AS_DATA = 0, 3, 1  # the arguments of llvm.prefetch


def _prefetch(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())
        values = [pointer, *map(ir.IntType(32), (FOR_READING, IN_EVERY_CACHE, AS_DATA))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), values)

    return types.void(types.int64), generate


prefetch_address: Callable[[int], None] = cast(Any, intrinsic(_prefetch))  # in compiled code only
