"""What a learner is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from placebits_cloud.index.references import References
from placebits_cloud.learn.weights import tf_idf
from placebits_core.arrays import Floats
from placebits_core.codebooks.coder import Coder


@dataclass(frozen=True, eq=False)
class Lesson:
    """One region's references, with the statistics that stay frozen for the whole city."""

    photos: References
    idf: Floats
    code_bits: int  # what the budget leaves after the position
    use_labels: bool
    seed: int

    @cached_property
    def counts(self) -> sparse.csr_array:
        """Photos by words, like the next two."""
        return self.photos.word_counts(len(self.idf))

    @cached_property
    def hits(self) -> sparse.csr_array:
        return self.counts.sign()

    @cached_property
    def histograms(self) -> sparse.csr_array:
        return tf_idf(self.counts, self.idf)

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


@dataclass(frozen=True)
class Learnt:
    coder: Coder
    postings: sparse.sparray | Floats  # the coder's terms by the lesson's photos


Learner = Callable[[Lesson], Learnt]
