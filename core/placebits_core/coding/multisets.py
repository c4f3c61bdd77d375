"""Whole numbers in no order, with repeats, in close to the fewest bits.

They are sorted and sent as gaps, a repeat being a gap of 0. The gaps are about geometric, for
which a Rice code is within 2% of the entropy. It is laid out as the count, all the low bits, then
all the high parts in unary.
"""

import numpy as np

from placebits_core.arrays import Ints
from placebits_core.coding.bit_fields import MIRRORED, read_fields
from placebits_core.compiling.compiled import compiled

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
    width, body = _low_bits(count, universe), code[COUNT_BYTES:].translate(MIRRORED)
    if len(code) > packed_bytes(count, universe) or count * (width + 1) > 8 * len(body):
        raise ValueError("is not as long as its count says")
    members = np.empty(count, np.int64)
    if _read_members(body, width, members) != count:
        raise ValueError("is not as long as its count says")
    if count and members[-1] >= universe:
        raise ValueError("has a member that is out of range")
    return members


@compiled
def _read_members(mirrored: bytes, width: int, members: Ints) -> int:
    """Fill in `members`, and return how many high parts there are."""
    read_fields(mirrored, width, members)
    for number in range(1, len(members)):
        members[number] += members[number - 1]
    stops, first = 0, len(members) * width
    for place in range(first, 8 * len(mirrored)):
        stop = mirrored[place >> 3] >> (place & 7) & 1
        if stops < len(members):  # the zeros so far are the sum of the high parts
            members[stops] += stop * (place - first - stops) << width
        stops += stop
    return stops


def packed_bytes(count: int, universe: int) -> int:
    """The most that any `count` members take."""
    width = _low_bits(count, universe)
    return COUNT_BYTES + (count * (width + 1) + (universe >> width) + 7) // 8


def _low_bits(count: int, universe: int) -> int:
    return max((universe // max(count, 1)).bit_length() - 1, 0)
