"""COLMAP models that a user already has, and which of their images are which reference photos."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from placebits_cloud.index.references import Sightings
from placebits_cloud.structure.colmap import read_model
from placebits_cloud.structure.survey import cloud_of, registered
from placebits_core.errors import PlacebitsError
from placebits_core.inputs.listing import PhotoRecord
from placebits_core.vision.description import Description
from placebits_core.vision.vocabulary import Vocabulary


class GivenModel(NamedTuple):
    folder: Path
    images: dict[str, int]  # the model's number for each reference, by the reference's name

    def sightings(
        self, photos: dict[str, Description], vocabulary: Vocabulary
    ) -> dict[str, Sightings]:
        model, usable = read_model(self.folder), {}
        for name in filter(photos.__contains__, self.images):
            image, (height, width, _) = model.image(self.images[name]), photos[name].pixels().shape
            camera = model.camera(image.camera_id)
            # A model that has the photo on its side, as it was stored, cannot place our features.
            if (width > height) == (camera.width > camera.height):
                usable[name] = photos[name], image
        return cloud_of(model, usable, vocabulary)


def find_models(folder: Path, records: Sequence[PhotoRecord]) -> list[GivenModel]:
    """Every model in or below `folder`. Images that are not references are passed over."""
    files = [file for kind in ("bin", "txt") for file in folder.rglob(f"points3D.{kind}")]
    if not files:
        raise PlacebitsError(
            f"There is no COLMAP model in {folder}. Give --colmap the folder that holds "
            "points3D.bin or points3D.txt, or one above it."
        )
    by_file_name = defaultdict(list)
    for record in records:
        by_file_name[record.path.name].append(record)
    models, landmarks = [], {record.landmark for record in records}
    for model in sorted({file.parent.resolve() for file in files}):
        named = landmarks.intersection(model.parts)
        images = {
            photo.name: image.image_id
            for image in registered(read_model(model))
            if (photo := _photo_named(PurePosixPath(image.name), model, named, by_file_name))
        }
        models.append(GivenModel(model, images))
    if not any(model.images for model in models):
        raise PlacebitsError(
            f"No image of the COLMAP models in {folder} is a reference photo. An image's name "
            f"must be the end of a photo's path, such as {records[0].name!r}."
        )
    return sorted(models, key=lambda model: -len(model.images))


def _photo_named(
    name: PurePosixPath, model: Path, named: set[str], by_file_name: dict[str, list[PhotoRecord]]
) -> PhotoRecord | None:
    """`named` are the landmarks that the model's folders are named after."""
    photos = [p for p in by_file_name[name.name] if p.path.parts[-len(name.parts) :] == name.parts]
    # Even a sole namesake may be another landmark's, when this one's own is a query.
    if named and (len(photos) > 1 or len(name.parts) == 1):
        photos = [photo for photo in photos if photo.landmark in named]
    if len(photos) > 1:
        raise PlacebitsError(
            f"The image {str(name)!r} of {model} could be {photos[0].name} or {photos[1].name}. "
            "Put each model in a folder named after its landmark."
        )
    return photos[0] if photos else None
