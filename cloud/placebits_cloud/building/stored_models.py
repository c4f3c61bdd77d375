"""The city-wide models of an index, as workers find them."""

from functools import lru_cache
from typing import Any, Self, cast

from placebits_cloud.index.manifest import Entry, File, Manifest
from placebits_cloud.index.store import Store
from placebits_core.vision.description import Model
from placebits_core.vision.models import parse_model
from placebits_core.vision.vocabulary import Vocabulary


class Models(Entry):
    vocabulary: File
    embedder: File | None

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return cls(vocabulary=manifest.vocabulary, embedder=manifest.embedder)

    def words(self, store: Store) -> Vocabulary:
        return stored_vocabulary(store, self.vocabulary)


@lru_cache(maxsize=2)  # so that a worker parses each model once, not once a task
def stored_model(store: Store, file: str) -> Model[Any]:
    return parse_model(store.read(file))


def stored_vocabulary(store: Store, file: str) -> Vocabulary:
    return cast(Vocabulary, stored_model(store, file))
