"""The city-wide models of a build: those that the user gives, and those learnt from the photos."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from placebits_cloud.building.describing import sample_descriptors
from placebits_cloud.building.options import BuildOptions
from placebits_cloud.index.index import Index
from placebits_cloud.learn.dinov2 import dinov2_onnx
from placebits_cloud.learn.registry import METHODS, Needs
from placebits_cloud.learn.vlad_model import learn_vlad
from placebits_cloud.learn.vocabulary import learn_vocabulary
from placebits_core.arrays import Floats
from placebits_core.description import Model
from placebits_core.errors import PlacebitsError, unknown_name
from placebits_core.extras import require_extra
from placebits_core.features import DESCRIPTORS
from placebits_core.listing import PhotoRecord
from placebits_core.network import Network
from placebits_core.vocabulary import Vocabulary

Embedder = Model[Floats]


def given_models(options: BuildOptions) -> tuple[Vocabulary | None, Embedder | None]:
    """Loaded first, so that a mistake in them costs no work."""
    vocabulary = Index.open(options.vocabulary).vocabulary if options.vocabulary else None
    if options.is_local:
        if vocabulary and vocabulary.features.descriptor != options.local_features.descriptor:
            raise PlacebitsError(
                f"The vocabulary of {options.vocabulary} is of {vocabulary.features.descriptor} "
                f"features. Add --features {vocabulary.features.descriptor}."
            )
        return vocabulary, None
    if not _needs_vectors(options):
        raise PlacebitsError(
            f"No codec asked for would use --features {options.features}. Add --codec projection."
        )
    network = Network(_onnx(options.features))
    network.infer(np.zeros((64, 64, 3), np.uint8))
    return vocabulary, network


def complete_models(
    records: Sequence[PhotoRecord],
    options: BuildOptions,
    vocabulary: Vocabulary | None,
    embedder: Embedder | None,
) -> tuple[Vocabulary, Embedder | None]:
    lacks_embedder = _needs_vectors(options) and not embedder
    if vocabulary and not lacks_embedder:
        return vocabulary, embedder
    features = vocabulary.features if vocabulary else options.local_features
    descriptors = sample_descriptors(records, features, options.seed)
    return (
        vocabulary or learn_vocabulary(descriptors, features, options.seed, options.words),
        learn_vlad(descriptors, features, options.seed) if lacks_embedder else embedder,
    )


def _needs_vectors(options: BuildOptions) -> bool:
    entries = options.codec_entries(located=True).values()
    return any(METHODS[entry.method].needs is Needs.VECTOR for entry in entries)


def _onnx(features: str) -> bytes:
    is_dinov2 = features.lower() == "dinov2"
    if not (is_dinov2 or Path(features).suffix.lower() == ".onnx"):
        raise unknown_name("features", features, [*DESCRIPTORS, "dinov2", "PATH.onnx"])
    require_extra("neural", f"--features {features}")
    return dinov2_onnx() if is_dinov2 else Path(features).read_bytes()
