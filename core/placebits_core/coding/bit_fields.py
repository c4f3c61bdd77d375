"""Whole numbers in order, each in the same number of bits."""

import numpy as np

from placebits_core.arrays import Ints
from placebits_core.compiling.compiled import compiled

# A field's lowest bit comes first, and a byte's highest. Mirrored, a code is little-endian.
MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def field_bits(universe: int) -> int:
    """At least 8, so that the padding of the last byte is never read as a number."""
    return max((universe - 1).bit_length(), 8)


def pack_fields(numbers: Ints, universe: int) -> bytes:
    return np.packbits(numbers[:, None] >> np.arange(field_bits(universe)) & 1).tobytes()


def unpack_fields(code: bytes, universe: int) -> Ints:
    """Raises ValueError, saying what the code has, if it is not one."""
    width = field_bits(universe)
    numbers = np.empty(8 * len(code) // width, np.int64)
    read_fields(code.translate(MIRRORED), width, numbers)
    if numbers.max(initial=0) >= universe:
        raise ValueError("has a number that is out of range")
    return numbers


@compiled
def read_fields(mirrored: bytes, width: int, numbers: Ints) -> None:
    """Fill in `numbers`, for which there must be enough bytes. A field has up to 56 bits."""
    unread, bits, place = 0, 0, 0
    for number in range(len(numbers)):
        while bits < width:
            unread, bits, place = unread | mirrored[place] << bits, bits + 8, place + 1
        numbers[number] = unread & (1 << width) - 1
        unread, bits = unread >> width, bits - width
