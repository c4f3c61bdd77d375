"""Faiss's ways to find a descriptor's word, and how well photos are retrieved by each."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import faiss
import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import label_ranking_average_precision_score

from placebits_core.arrays import Bools, Bytes, Ints
from placebits_core.vision.vocabulary import Vocabulary

Quantiser = Callable[[Bytes], Ints]

TRAINING_WORDS = 20_000
PROBES = ("nprobe=1", "nprobe=2", "nprobe=3", "nprobe=4", "nprobe=8")
# Each index with its settings, cheapest first.
PEERS = {
    "IVF256,PQ32x4fs": PROBES,
    "IVF256,PQ64x4fs": PROBES,
    "IVF256,PQ32x4fs,RFlat": tuple(f"{probes},k_factor_rf=4" for probes in PROBES),
    "IVF512,SQ8": PROBES[:3],
    "HNSW16": ("efSearch=2", "efSearch=4", "efSearch=8"),
}


def faiss_quantisers(vocabulary: Vocabulary, factory: str) -> Iterator[tuple[str, Quantiser]]:
    """Over the vocabulary's own words. Each is valid until the next is asked for."""
    words = vocabulary.centres[vocabulary.branches == 0].astype(np.float32)
    index = faiss.index_factory(words.shape[1], factory)
    index.train(np.random.default_rng(0).permutation(words)[:TRAINING_WORDS])
    index.add(words)
    for setting in PEERS[factory]:
        faiss.ParameterSpace().set_index_parameters(index, setting)
        yield f"{factory} {setting}", partial(_nearest, index)


def _nearest(index: faiss.Index, descriptors: Bytes) -> Ints:
    return index.search(descriptors.astype(np.float32), 1)[1][:, 0].clip(0)


def mean_precision(quantise: Quantiser, photos: Sequence[Bytes], right: Bools) -> float:
    """mAP when each photo ranks all the others by the cosine of their TF-IDF histograms."""
    found = list(map(quantise, photos))
    rows, words = np.repeat(np.arange(len(found)), list(map(len, found))), np.concatenate(found)
    counts = sparse.csr_array((np.ones(len(rows)), (rows, words)), (len(found), words.max() + 1))
    vectors = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    scores = (vectors @ vectors.T).toarray()
    np.fill_diagonal(scores, -1)
    asked = right.any(axis=1)
    return float(label_ranking_average_precision_score(right[asked], scores[asked]))
