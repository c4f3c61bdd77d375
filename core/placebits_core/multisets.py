"""Whole numbers in no order, with repeats, in close to the fewest bits.

They are sorted and sent as gaps, a repeat being a gap of 0. The gaps are about geometric, for
which a Rice code is within 2% of the entropy. It is laid out as the count, all the low bits, then
all the high parts in unary, so that NumPy reads it in one pass.
"""

import numpy as np

from placebits_core.arrays import Ints

COUNT_BYTES = 3


def pack_multiset(members: Ints, universe: int) -> bytes:
    gaps: Ints = np.ediff1d(np.append(0, np.sort(members)))
    width = _low_bits(len(members), universe)
    low = gaps[:, None] >> np.arange(width) & 1
    stops = np.cumsum((gaps >> width) + 1) - 1
    bits = np.concatenate([low.ravel(), np.bincount(stops)])
    return len(members).to_bytes(COUNT_BYTES) + np.packbits(bits).tobytes()


def unpack_multiset(code: bytes, universe: int) -> Ints:
    """The members, sorted. Raises ValueError, saying what the code has or is, if it is not one."""
    count = int.from_bytes(code[:COUNT_BYTES])
    if len(code) > packed_bytes(count, universe) or count > 8 * len(code):
        raise ValueError("is not as long as its count says")
    width = _low_bits(count, universe)
    bits = np.unpackbits(np.frombuffer(code[COUNT_BYTES:], np.uint8))
    stops = np.flatnonzero(bits[count * width :])
    if count != len(stops):
        raise ValueError("is not as long as its count says")
    low = bits[: count * width].reshape(count, width) @ (1 << np.arange(width))
    members: Ints = np.cumsum((np.diff(stops, prepend=-1) - 1 << width) + low)
    if (members >= universe).any():
        raise ValueError("has a member that is out of range")
    return members


def packed_bytes(count: int, universe: int) -> int:
    """The most that any `count` members take."""
    width = _low_bits(count, universe)
    return COUNT_BYTES + (count * (width + 1) + (universe >> width) + 7) // 8


def _low_bits(count: int, universe: int) -> int:
    return max((universe // max(count, 1)).bit_length() - 1, 0)
