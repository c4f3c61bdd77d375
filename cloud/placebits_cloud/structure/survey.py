"""From a target's photos to their sightings: the point of a cloud that each feature shows."""

import shutil
from collections.abc import Sequence
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar
from zipfile import ZipFile

import numpy as np
import pycolmap
from scipy.spatial import KDTree

from placebits_cloud.index.references import SIGHTING, Sightings
from placebits_cloud.structure.colmap import FEWEST_VIEWS, View, read_model, reconstruct
from placebits_core.arrays import Floats, Ints
from placebits_core.caching import keep, recall
from placebits_core.files import cache_folder
from placebits_core.vision.description import Description
from placebits_core.vision.features import EDITION, FeatureSettings
from placebits_core.vision.vocabulary import Vocabulary

RECIPE = 1  # raise it when reconstruction changes, so that cached models are made again
FEWEST_POINTS = 100  # of a cloud worth mining
SAME_FEATURE = 0.002  # of the photo's longer side: about one of our pixels

Key = TypeVar("Key")


def survey(photos: Sequence[Description], vocabulary: Vocabulary) -> dict[int, Sightings]:
    """By place among the photos, for those that registered. Each keeps to its largest model."""
    found: dict[int, Sightings] = {}
    for model in models_of(photos, vocabulary.features):
        images = {int(image.name): image for image in registered(model)}
        fresh = {n: (photos[n], image) for n, image in images.items() if n not in found}
        found |= cloud_of(model, fresh, vocabulary)
    return found


def models_of(
    photos: Sequence[Description], settings: FeatureSettings
) -> list[pycolmap.Reconstruction]:
    """The largest first. They are cached by the photos' content, and so is a failure."""
    if len(photos) < FEWEST_VIEWS:
        return []
    recipe = f"{RECIPE} {settings} edition {EDITION} COLMAP {pycolmap.__version__}".encode()
    key = sha256(b"".join(photo.digest for photo in photos) + recipe).hexdigest()
    where = cache_folder("clouds"), key[:32], key
    if not (archive := recall(*where)):
        keep(*where, archive := _zipped_models(photos, settings))
    with TemporaryDirectory() as folder, ZipFile(BytesIO(archive)) as files:
        files.extractall(folder)
        models = map(read_model, sorted(Path(folder).iterdir()))
        return sorted(models, key=lambda model: -model.num_reg_images())


def _zipped_models(photos: Sequence[Description], settings: FeatureSettings) -> bytes:
    views = [View(photo.features(settings), *photo.pixels().shape[1::-1]) for photo in photos]
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch, "models")).mkdir()
        reconstruct(views, folder)
        return Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()


def registered(model: pycolmap.Reconstruction) -> list[pycolmap.Image]:
    return [model.image(number) for number in sorted(model.reg_image_ids())]


def cloud_of(
    model: pycolmap.Reconstruction,
    images: dict[Key, tuple[Description, pycolmap.Image]],
    vocabulary: Vocabulary,
) -> dict[Key, Sightings]:
    """Each photo's sightings, by its image in the model; or none, if they come to too little."""
    if len(images) < FEWEST_VIEWS:
        return {}
    found = {}
    for key, (photo, image) in images.items():
        keypoints, descriptors = photo.features(vocabulary.features)
        found[key] = _sightings(model, image, keypoints, vocabulary.quantise(descriptors)[0])
    every = np.concatenate(list(found.values()))
    if np.count_nonzero(np.unique_counts(every["point"]).counts > 1) < FEWEST_POINTS:
        return {}
    # A cloud has no scale of its own, so its middling feature gives it one.
    unit = np.median(every["radius"])
    name = int.from_bytes(sha256(every.tobytes()).digest()[:8])
    for sightings in found.values():
        sightings["cloud"] = name
        sightings["xyz"] /= unit
        sightings["radius"] /= unit
    return found


def _sightings(
    model: pycolmap.Reconstruction, image: pycolmap.Image, keypoints: Floats, words: Ints
) -> Sightings:
    """A user's model has features of its own, so ours are matched to a model's by place."""
    seen, camera = image.get_observation_points2D(), model.camera(image.camera_id)
    side_px = max(camera.width, camera.height)
    places = (np.array([point.xy for point in seen]).reshape(-1, 2) - 0.5) / side_px
    gaps, nearest = KDTree(places).query(keypoints[:, :2])
    close = np.argsort(gaps, kind="stable")[: np.count_nonzero(gaps < SAME_FEATURE)]
    numbers = np.array([point.point3D_id for point in seen], np.int64)
    points, closest = np.unique(numbers[nearest[close]], return_index=True)
    features = close[closest]
    xyz = np.array([model.point3D(point).xyz for point in points.tolist()]).reshape(-1, 3)
    pixel_sizes = (image.cam_from_world() * xyz)[:, 2] / camera.mean_focal_length()
    sightings = np.zeros(len(points), SIGHTING)
    sightings["point"], sightings["word"], sightings["xyz"] = points, words[features], xyz
    sightings["radius"] = keypoints[features, 2] / 2 * side_px * pixel_sizes
    return sightings
