"""The entropy coders and the layout, against their formulas."""

import math
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from placebits_core.codebooks.hits import CERTAIN
from placebits_core.codebooks.word_subset import WordSubset
from placebits_core.coding.arithmetic import Decoder, Encoder
from placebits_core.coding.layout import PLACE_STEPS, pack_layout, unpack_layout
from placebits_core.coding.multisets import pack_multiset, packed_bytes, unpack_multiset
from placebits_core.vision.description import Description
from placebits_core.vision.vocabulary import Words


@st.composite
def messages(draw):
    weights = draw(st.lists(st.integers(1, 1000), min_size=2, max_size=8))
    symbols = draw(st.lists(st.integers(0, len(weights) - 1), min_size=1, max_size=60))
    return weights, symbols


def encoded(weights, symbols):
    bounds, encoder = [0, *accumulate(weights)], Encoder()
    for symbol in symbols:
        encoder.write(symbol, bounds)
    return bounds, encoder.finish()


def entropy_bits(weights, symbols):
    return sum(math.log2(sum(weights) / weights[symbol]) for symbol in symbols)


@given(messages())
def test_arithmetic_code_gives_back_its_symbols_in_the_entropy_plus_one_bit(message):
    bounds, code = encoded(*message)
    decoder = Decoder(code)
    assert [decoder.read(bounds) for _ in message[1]] == message[1]
    assert len(code) <= math.ceil((entropy_bits(*message) + 1) / 8)


def test_arithmetic_code_is_on_average_within_a_byte_of_the_entropy():
    rng, weights = np.random.default_rng(0), [90, 7, 3]
    texts = [rng.choice(3, 80, p=np.divide(weights, 100)).tolist() for _ in range(200)]
    waste = [8 * len(encoded(weights, text)[1]) - entropy_bits(weights, text) for text in texts]
    assert 0 < np.mean(waste) < 6


@given(messages(), st.integers(0, 10))
def test_a_cut_arithmetic_code_gives_fewer_symbols_and_no_wrong_ones(message, size):
    bounds, code = encoded(*message)
    decoder = Decoder(code[:size])
    for symbol in message[1]:
        if (read := decoder.read(bounds)) is None:
            assert size < len(code)
            break
        assert read == symbol


class Tree:
    name = b"tree"


def hit_code(subset, words, sure=1000):
    seen = Words(np.array(words), np.zeros((len(words), 2)), sure)
    return subset.encode(Description.known({Tree.name: seen}), Tree)


@given(st.lists(st.tuples(st.integers(1, 2000), st.booleans()), min_size=1, max_size=200))
def test_word_hits_cost_what_coding_each_word_in_turn_would(words):
    rates, hit = map(np.array, zip(*words, strict=True))
    subset = WordSubset(np.arange(len(rates)) + 10, rates)
    code = hit_code(subset, [0, *np.flatnonzero(hit) + 10])
    assert subset.decode(code, None).ids.tolist() == np.flatnonzero(hit).tolist()
    bits = -np.log2(np.where(hit, rates, CERTAIN - rates) / CERTAIN).sum()
    assert len(code) <= math.ceil((bits + 1.01) / 8)


def test_only_the_surest_features_can_hit():
    subset = WordSubset(np.array([7, 8]), np.array([100, 100]))
    assert subset.decode(hit_code(subset, [1, 8, 7], sure=2), None).ids.tolist() == [1]


@given(
    st.integers(1, 200_000).flatmap(
        lambda n: st.tuples(st.just(n), st.lists(st.integers(0, n - 1)))
    )
)
def test_a_multiset_comes_back_whole_within_its_stated_size(case):
    universe, members = case
    code = pack_multiset(np.array(members, int), universe)
    assert unpack_multiset(code, universe).tolist() == sorted(members)
    assert len(code) <= packed_bytes(len(members), universe)


def test_a_multiset_is_within_two_percent_of_the_entropy():
    members = np.random.default_rng(0).integers(0, 100_000, 1000)
    least_bits = math.log2(math.comb(100_000 + 1000 - 1, 1000))
    assert least_bits < 8 * len(pack_multiset(members, 100_000)) < 1.02 * least_bits


@pytest.mark.parametrize("damage", [lambda code: code[:-2], lambda code: code + b"\xff"])
def test_a_damaged_multiset_is_refused(damage):
    with pytest.raises(ValueError, match="count"):
        unpack_multiset(damage(pack_multiset(np.arange(0, 900, 9), 1000)), 1000)


@given(st.integers(1, 100_000), st.integers(0, 400))
def test_a_layout_keeps_the_first_words_and_their_places_within_its_bytes(size, max_bytes):
    rng = np.random.default_rng(size)
    words = Words(rng.integers(0, size, 50), rng.random((50, 2)))
    layout = pack_layout(words, size, max_bytes)
    ids, places, _ = unpack_layout(layout, size)
    assert len(layout) <= max_bytes
    assert len(ids) == min(50, 8 * max_bytes // ((size - 1).bit_length() + 12))
    assert ids.tolist() == words.ids[: len(ids)].tolist()
    assert np.all(np.abs(places - words.places[: len(ids)]) <= 0.5 / PLACE_STEPS)
