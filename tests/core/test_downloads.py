"""Downloads that no cloud of ours would send, of the kinds that fuzzing found."""

import zlib

import pytest

from placebits_core.atlas import parse_catalog
from placebits_core.codebooks.codebook import parse_codebook
from placebits_core.errors import PlacebitsError
from placebits_core.models import parse_model
from placebits_proto import codebook_pb2 as pb


def tree(branches, steps):
    vocabulary = pb.VocabularyTree(branches=bytes(branches), steps=steps)
    return pb.Model(vocabulary=vocabulary).SerializeToString()


@pytest.mark.parametrize(
    ("parse", "data"),
    [
        (parse_catalog, b"\xff"),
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


def test_a_vocabulary_inflates_no_further_than_its_tree_needs():
    assert parse_model(tree([2, 0, 0], zlib.compress(bytes(10**7)))).steps.shape == (3, 128)
