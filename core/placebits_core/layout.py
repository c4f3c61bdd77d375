"""A photo's surest words with their places, for a geometric check (Ji et al. 2011, 5.5.6)."""

import numpy as np

from placebits_core.errors import MalformedQueryError
from placebits_core.vocabulary import Words

PLACE_BITS = 6  # on each axis: ten pixels of a 640-pixel photo
PLACE_STEPS = 1 << PLACE_BITS


def _feature_bits(vocabulary_size: int) -> int:
    return vocabulary_size.bit_length() + 2 * PLACE_BITS


def pack_layout(words: Words, vocabulary_size: int, max_bytes: int) -> bytes:
    width = _feature_bits(vocabulary_size)
    count = 8 * max_bytes // width
    x, y = np.minimum(words.places[:count] * PLACE_STEPS, PLACE_STEPS - 1).astype(np.int64).T
    features = (words.ids[:count].astype(np.int64) * PLACE_STEPS + x) * PLACE_STEPS + y
    return np.packbits(features[:, None] >> np.arange(width) & 1).tobytes()


def unpack_layout(layout: bytes, vocabulary_size: int) -> Words:
    width = _feature_bits(vocabulary_size)
    count = 8 * len(layout) // width
    bits = np.unpackbits(np.frombuffer(layout, np.uint8), count=count * width)
    rest, y = np.divmod(bits.reshape(count, width) @ (1 << np.arange(width)), PLACE_STEPS)
    ids, x = np.divmod(rest, PLACE_STEPS)
    if (ids >= vocabulary_size).any():
        raise MalformedQueryError("The layout has a word beyond the vocabulary.")
    return Words(ids, (np.column_stack([x, y]) + 0.5) / PLACE_STEPS)
