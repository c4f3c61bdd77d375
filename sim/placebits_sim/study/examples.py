"""A few queries to look at: what each codec ranked first, and which features were sent."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from placebits_cloud.index.index import Index
from placebits_cloud.index.references import SAME_PLACE_M
from placebits_core.arrays import Ints
from placebits_core.codebooks.codebook import parse_codebook
from placebits_core.codebooks.word_subset import WordSubset
from placebits_core.geography import Fix
from placebits_core.inputs.listing import PhotoRecord
from placebits_core.vision.vocabulary import Words
from placebits_edge.settings import PhoneSettings
from placebits_sim.evaluation.asking import Examiner
from placebits_sim.study.experiments import HEADLINERS
from placebits_sim.study.laboratory import codec_in
from placebits_sim.study.runs import run_of

EXAMPLES, SHOWN = 4, 5
EXAMPLE_RUNS = [run_of(method) for method in (*HEADLINERS, "idf")]


class Ranking(NamedTuple):
    bits: int
    photos: list[PhotoRecord]
    right: list[bool]


class Example(NamedTuple):
    query: PhotoRecord
    rankings: dict[str, Ranking]  # by codec
    words: Words
    sent: Ints  # the words that boosting's payload names
    match_words: Words | None  # of the reference that boosting ranks first


def examples_of(
    index: Index, queries: Sequence[PhotoRecord], references: Mapping[str, PhotoRecord], seed: int
) -> list[Example]:
    """Drawn at random, however they turn out."""
    examiner = Examiner(index, index)
    drawn = np.random.default_rng(seed).permutation(len(queries))[:EXAMPLES]
    return [_example(index, examiner, queries[row], references) for row in drawn]


def _example(
    index: Index, examiner: Examiner, query: PhotoRecord, references: Mapping[str, PhotoRecord]
) -> Example:
    photo, right = query.description(), examiner.right_photos(query, SAME_PLACE_M)
    fix = None if query.lat is None or query.lon is None else Fix(query.lat, query.lon)
    region, rankings, payloads = index.catalog.atlas.region_at(fix), {}, {}
    for run in EXAMPLE_RUNS:
        phone = examiner.phone(PhoneSettings(codec_in(index, run)))
        answer, ranked = examiner.search(phone, photo, None, region)
        shown, payloads[run.method] = ranked[:SHOWN], answer.query.payload
        rankings[run.method] = Ranking(
            answer.bits, [references[name] for name in shown], [name in right for name in shown]
        )
    matches = rankings["boost"].photos
    return Example(
        query,
        rankings,
        photo.under(index.vocabulary),
        _sent_words(index, region, payloads["boost"]),
        matches[0].description().under(index.vocabulary) if matches else None,
    )


def _sent_words(index: Index, region: int, payload: bytes) -> Ints:
    """Read back from the payload, since the budget may have cut the code short."""
    entry = index.shard_entry(codec_in(index, run_of("boost")), region)
    codebook = parse_codebook(index.store.read(entry.codebook))
    assert isinstance(codebook.coder, WordSubset)
    terms = codebook.coder.decode(codebook.split(payload)[1], lambda: index.vocabulary)
    return codebook.coder.words[terms.ids if terms else []]
