"""Phones that share a process with their cloud."""

from typing import Any

from placebits_cloud.cloud import Cloud
from placebits_core.vision.description import Model
from placebits_edge.storage import Storage


class InstalledModels(Storage):
    """The storage of a phone that already has whatever model the cloud's index needs."""

    def __init__(self, cloud: Cloud) -> None:
        super().__init__()
        self._cloud = cloud

    def model(self, name: bytes) -> Model[Any] | None:
        if name not in self._models and (file := self._cloud.index.model_files.get(name)):
            self._models[name] = self._cloud.index.model(file)
        return self._models.get(name)
