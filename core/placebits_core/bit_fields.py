"""Whole numbers in order, each in the same number of bits."""

import numpy as np

from placebits_core.arrays import Ints


def field_bits(universe: int) -> int:
    """At least 8, so that the padding of the last byte is never read as a number."""
    return max((universe - 1).bit_length(), 8)


def pack_fields(numbers: Ints, universe: int) -> bytes:
    return np.packbits(numbers[:, None] >> np.arange(field_bits(universe)) & 1).tobytes()


def unpack_fields(code: bytes, universe: int) -> Ints:
    """Raises ValueError, saying what the code has, if it is not one."""
    width = field_bits(universe)
    count = 8 * len(code) // width
    bits = np.unpackbits(np.frombuffer(code, np.uint8), count=count * width)
    numbers: Ints = bits.reshape(count, width) @ (1 << np.arange(width))
    if (numbers >= universe).any():
        raise ValueError("has a number that is out of range")
    return numbers
