"""The city-wide models of a build: those that the user gives, and those learnt from the photos."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from placebits_cloud.building.describing import sample_descriptors
from placebits_cloud.building.journal import Journal
from placebits_cloud.building.options import GENERATED, BuildOptions
from placebits_cloud.building.stored_models import Models
from placebits_cloud.index.index import Index
from placebits_cloud.index.manifest import Entry, File
from placebits_cloud.learn.dinov2 import dinov2_onnx
from placebits_cloud.learn.vlad_model import learn_vlad
from placebits_cloud.learn.vocabulary import learn_vocabulary
from placebits_core.arrays import Floats
from placebits_core.errors import PlacebitsError, unknown_name
from placebits_core.extras import require_extra
from placebits_core.inputs.listing import Listing
from placebits_core.vision.description import Model
from placebits_core.vision.features import DESCRIPTORS
from placebits_core.vision.generated_photo import stand_in_models
from placebits_core.vision.network import Network
from placebits_core.vision.vocabulary import Vocabulary

Embedder = Model[Floats]


class StoredModel(Entry):
    file: File


def given_models(options: BuildOptions) -> tuple[Vocabulary | None, Embedder | None]:
    """Loaded first, so that a mistake in them costs no work."""
    if options.features == GENERATED:
        return stand_in_models()
    vocabulary = Index.open(options.vocabulary).vocabulary if options.vocabulary else None
    if options.is_local:
        if vocabulary and vocabulary.features.descriptor != options.local_features.descriptor:
            raise PlacebitsError(
                f"The vocabulary of {options.vocabulary} is of {vocabulary.features.descriptor} "
                f"features. Add --features {vocabulary.features.descriptor}."
            )
        return vocabulary, None
    if not options.needs_vectors:
        raise PlacebitsError(
            f"No codec asked for would use --features {options.features}. Add --codec projection."
        )
    network = Network(_onnx(options.features))
    network.infer(np.zeros((64, 64, 3), np.uint8))
    return vocabulary, network


def complete_models(
    journal: Journal,
    photos: Listing,
    options: BuildOptions,
    vocabulary: Vocabulary | None,
    embedder: Embedder | None,
) -> Models:
    """Store the given models, and learn those that are lacking from a sample of the photos."""
    features = vocabulary.features if vocabulary else options.local_features
    descriptors = cache(lambda: sample_descriptors(photos, features, options.seed))

    def stored(model: Model[Any]) -> str:
        return journal.store.put(model.to_bytes(), ".pb")

    def learnt(learn: Callable[..., Model[Any]], *settings: object) -> str:
        def work() -> StoredModel:
            return StoredModel(file=stored(learn(descriptors(), features, *settings)))

        step = learn.__name__, photos.stamp, features, settings
        return journal.once(step, StoredModel, work).file

    seed = options.seed
    words = stored(vocabulary) if vocabulary else learnt(learn_vocabulary, seed, options.words)
    if not options.needs_vectors:
        return Models(vocabulary=words, embedder=None)
    return Models(
        vocabulary=words, embedder=stored(embedder) if embedder else learnt(learn_vlad, seed)
    )


def _onnx(features: str) -> bytes:
    is_dinov2 = features.lower() == "dinov2"
    if not (is_dinov2 or Path(features).suffix.lower() == ".onnx"):
        raise unknown_name("features", features, [*DESCRIPTORS, "dinov2", "PATH.onnx"])
    require_extra("neural", f"--features {features}")
    return dinov2_onnx() if is_dinov2 else Path(features).read_bytes()
