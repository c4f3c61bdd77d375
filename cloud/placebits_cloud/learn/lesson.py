"""What a learner is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from scipy import sparse

from placebits_cloud.index.references import References
from placebits_cloud.learn.weights import tf_idf
from placebits_cloud.structure.mining import Mining
from placebits_core.arrays import Floats
from placebits_core.codebooks.coder import Coder
from placebits_core.vision.features import FeatureSettings


@dataclass(frozen=True, eq=False)
class Lesson:
    """One region's references, with the statistics that stay frozen for the whole city."""

    photos: References
    idf: Floats
    code_bits: int  # what the budget leaves after the position
    use_labels: bool
    seed: int
    features: FeatureSettings = field(default_factory=FeatureSettings)
    mining: Mining = field(default_factory=Mining)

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


@dataclass(frozen=True)
class Learnt:
    coder: Coder
    postings: sparse.sparray | Floats  # the coder's terms by the lesson's photos


Learner = Callable[[Lesson], Learnt]
