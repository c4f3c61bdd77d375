"""Things that never change are named by their content."""

from hashlib import sha256

NAME_BYTES = 6  # a stale codebook passes for a given current one once in 2⁴⁸ times


def name_of(data: bytes) -> bytes:
    return sha256(data).digest()[:NAME_BYTES]
