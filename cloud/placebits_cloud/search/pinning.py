"""Handing compiled code a tuple of arrays as one address.

numba reads every array's Python object at every call. Among a thousand regions none of those is in
the processor's cache, and fetching them takes longer than the search.
"""

from collections.abc import Callable
from typing import Any, cast

from numba import extending, types

from placebits_core.arrays import Bytes
from placebits_core.compiling.compiled import compiled

PIN_BYTES = 768

# Such a function is given numba's types, and writes the code that its callers run on values.
intrinsic = cast(Callable[[Callable[..., Any]], Callable[..., Any]], extending.intrinsic)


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
