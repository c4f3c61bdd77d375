"""A photo's surest words with their places, for a geometric check (Ji et al. 2011, 5.5.6)."""

import numpy as np

from placebits_core.coding.bit_fields import field_bits, pack_fields, unpack_fields
from placebits_core.errors import MalformedQueryError
from placebits_core.vision.vocabulary import Words

PLACE_STEPS = 64  # on each axis: ten pixels of a 640-pixel photo


def pack_layout(words: Words, vocabulary_size: int, max_bytes: int) -> bytes:
    universe = vocabulary_size * PLACE_STEPS**2
    count = 8 * max_bytes // field_bits(universe)
    x, y = np.minimum(words.places[:count] * PLACE_STEPS, PLACE_STEPS - 1).astype(np.int64).T
    ids = words.ids[:count].astype(np.int64)
    return pack_fields((ids * PLACE_STEPS + x) * PLACE_STEPS + y, universe)


def unpack_layout(layout: bytes, vocabulary_size: int) -> Words:
    try:
        features = unpack_fields(layout, vocabulary_size * PLACE_STEPS**2)
    except ValueError as cause:
        raise MalformedQueryError(f"The layout {cause}.") from None
    ids, x, y = np.unravel_index(features, (vocabulary_size, PLACE_STEPS, PLACE_STEPS))
    return Words(ids, (np.column_stack([x, y]) + 0.5) / PLACE_STEPS)
