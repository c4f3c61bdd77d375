"""Downloads that no cloud of ours would send, of the kinds that fuzzing found."""

import math
import zlib

import pytest

from placebits_core.atlas import parse_catalog
from placebits_core.codebooks.codebook import parse_codebook
from placebits_core.errors import PlacebitsError
from placebits_core.vision.models import parse_model
from placebits_proto import codebook_pb2 as pb

FEATURES = {"max_features": 9, "descriptor": "sift", "sampling": "dense"}
MATRIX = {"columns": 4, "scales": [1, 1], "offsets": [0, 0], "pulses": bytes(3)}
SOUND = {
    "grid": {"cells_per_sigma": 1.5, "max_bytes": 3},
    "descriptors": {"features": FEATURES},
    "histogram": {"vocabulary_size": 9},
    "pattern_set": {"orders": [2], "part_sizes": [1, 1], "words": [3, 4], "hit_rates": [9]},
    "photo": {"quality": 75},
    "product_quantiser": {"map": MATRIX, "centroids": [0, 1]},
    "projection": {"map": MATRIX, "entry_bits": 8},
    "word_subset": {"words": [3], "hit_rates": [9]},
}


def codebook(part, **changes):
    blank = {"blank": {}} if part == "grid" else {}
    return pb.Codebook(**blank, **{part: SOUND[part] | changes}).SerializeToString()


def tree(branches, steps):
    vocabulary = pb.VocabularyTree(features=FEATURES, branches=bytes(branches), steps=steps)
    return pb.Model(vocabulary=vocabulary).SerializeToString()


@pytest.mark.parametrize(
    ("parse", "data"),
    [
        (parse_catalog, b"\xff"),
        (parse_catalog, pb.Catalog(atlas={"regions": [1, 2]}).SerializeToString()),
        (parse_codebook, b"\xff"),
        (parse_codebook, pb.Codebook(projection={"map": {"scales": [1]}}).SerializeToString()),
        (parse_model, pb.Model(vlad={"axes": b"odd"}).SerializeToString()),
        (parse_model, tree([2, 0, 0], b"not deflated")),
        (parse_model, tree([2, 0, 0], zlib.compress(bytes(128)))),
        (parse_model, tree([0, 2, 0], zlib.compress(bytes(3 * 128)))),
        (parse_model, tree([3, 0, 0], zlib.compress(bytes(3 * 128)))),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_they_are_refused_in_words(parse, data):
    with pytest.raises(PlacebitsError, match="not one that placebits wrote"):
        parse(data)


@pytest.mark.parametrize(
    ("part", "nonsense"),
    [
        ("grid", {"max_bytes": 0}),
        ("grid", {"max_bytes": 2**32 - 1}),
        ("grid", {"cells_per_sigma": 0}),
        ("grid", {"lat": math.nan}),
        ("descriptors", {"features": FEATURES | {"descriptor": "orb"}}),
        ("descriptors", {"features": FEATURES | {"sampling": "corners"}}),
        ("descriptors", {"features": FEATURES | {"max_features": 2**32 - 1}}),
        ("histogram", {"vocabulary_size": 0}),
        ("pattern_set", {"orders": [2**32 - 1]}),
        ("photo", {"quality": 2**32 - 1}),
        ("product_quantiser", {"centroids": []}),
        ("projection", {"entry_bits": 2**32 - 1}),
        ("projection", {"entry_bits": 32}),
        ("projection", {"map": MATRIX | {"scales": [1] * 200, "offsets": [0] * 200}}),
        ("projection", {"map": MATRIX | {"scales": [1, math.nan]}}),
        ("word_subset", {"hit_rates": [4096]}),
        ("word_subset", {"hit_rates": []}),
        ("projection", {"map": MATRIX | {"columns": 2**32 - 1}}),
    ],
)
def test_a_well_formed_codebook_is_refused_for_one_value_of_nonsense(part, nonsense):
    assert parse_codebook(codebook(part)).data == codebook(part)
    with pytest.raises(PlacebitsError, match="not one that placebits wrote"):
        parse_codebook(codebook(part, **nonsense))


def test_a_matrix_is_checked_when_it_is_unpacked():
    coder = parse_codebook(codebook("projection", map=MATRIX | {"pulses": b"odd"})).coder
    with pytest.raises(PlacebitsError, match="not one that placebits wrote"):
        _ = coder.map.matrix


def test_a_vocabulary_inflates_no_further_than_its_tree_needs():
    assert parse_model(tree([2, 0, 0], zlib.compress(bytes(10**7)))).steps.shape == (3, 128)
