"""The processor's hint to start loading memory, which numba does not offer by itself."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

FOR_READING, IN_EVERY_CACHE, AS_DATA = 0, 3, 1  # the arguments of llvm.prefetch


def _prefetch(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(matrix)(context, builder, arguments[0])
        address = cgutils.get_item_pointer(context, builder, matrix, array, arguments[1:])
        values = [address, *map(cgutils.int32_t, (FOR_READING, IN_EVERY_CACHE, AS_DATA))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), values
        )

    return types.void(matrix, types.intp, types.intp), generate


prefetch: Callable[[NDArray[Any], int, int], None] = cast(Any, intrinsic(_prefetch))
