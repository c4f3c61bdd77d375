"""Structure from motion by COLMAP (Schönberger and Frahm 2016), on our own features."""

import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pycolmap

from placebits_cloud.structure.matching import overlapping_pairs
from placebits_core.errors import PlacebitsError
from placebits_core.vision.features import Features

USUAL_FOCAL_LENGTH = 1.2  # over the longer side
FEWEST_VIEWS = 3
FEWEST_INLIERS = 15
SAME_LENS, MOST_VIEWS = 0.03, 0.8
LONGEST_S = 300  # a last resort: the limits on work below end a landmark far sooner

# It logs every step, and failure is ordinary.
pycolmap.logging.minloglevel = int(pycolmap.logging.FATAL)
# Importing it takes SIGTERM from the program, to print a stack trace.
with suppress(ValueError, TypeError):  # not the main thread, or not Python's handler to put back
    signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))


class View(NamedTuple):
    features: Features
    width_px: int
    height_px: int


def reconstruct(views: Sequence[View], folder: Path) -> None:
    """Write a model in `folder` for each set of views that hang together, if any do.

    An image is named by its place among the views.
    """
    pycolmap.set_random_seed(0)
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / "matches.db"
        with pycolmap.Database.open(path) as database:
            _write_matches(database, views)
        models = pycolmap.incremental_mapping(path, scratch, scratch, _mapping_options())
    for number, model in models.items():
        _refine(model)
        (folder / str(number)).mkdir()
        model.write(folder / str(number))


def read_model(folder: Path) -> pycolmap.Reconstruction:
    # From an empty file COLMAP reads a random count, and may then fill the memory.
    if all(file.stat().st_size for file in folder.glob("*.bin")):
        with suppress(ValueError, IndexError, RuntimeError, MemoryError):
            return pycolmap.Reconstruction(folder)
    raise PlacebitsError(f"The COLMAP model in {folder} is incomplete or damaged. Export it again.")


def _refine(model: pycolmap.Reconstruction) -> None:
    """A last bundle adjustment, which discounts wrong matches.

    A view of one flat wall cannot tell its zoom from its distance. So where most views agree on
    a size and a focal length, they are taken to be of one camera, and all of that size get it.
    """
    cameras = list(model.cameras.values())
    kinds = np.array([(camera.width, camera.height, camera.focal_length) for camera in cameras])
    usual = np.median(kinds, axis=0)
    one_camera = np.isclose(kinds, usual, rtol=SAME_LENS).all(axis=1).mean() >= MOST_VIEWS
    for camera in cameras:
        if one_camera and (camera.width, camera.height) == tuple(usual[:2]):
            camera.focal_length = usual[2]
    options = pycolmap.BundleAdjustmentOptions(refine_focal_length=not one_camera)
    options.ceres.loss_function_type = pycolmap.LossFunctionType.CAUCHY
    options.ceres.loss_function_scale = 0.5
    options.ceres.solver_options.max_num_iterations = 25
    options.ceres.solver_options.num_threads = 1
    adjusted = pycolmap.BundleAdjustmentConfig()
    for image in model.reg_image_ids():
        adjusted.add_image(image)
    adjusted.fix_gauge(pycolmap.BundleAdjustmentGauge.TWO_CAMS_FROM_WORLD)
    pycolmap.create_default_bundle_adjuster(options, adjusted, model).solve()


def _write_matches(database: pycolmap.Database, views: Sequence[View]) -> None:
    cameras, places = [], []
    for number, (features, *size) in enumerate(views):
        camera = pycolmap.Camera.create_from_model_name(
            number + 1, "SIMPLE_PINHOLE", USUAL_FOCAL_LENGTH * max(size), *size
        )
        cameras.append(camera)
        # COLMAP counts from a pixel's corner, and OpenCV from its centre.
        places.append(features.keypoints[:, :2] * max(size) + 0.5)
        image = pycolmap.Image(name=str(number), camera_id=database.write_camera(camera))
        database.write_keypoints(database.write_image(image), places[-1])
    options = pycolmap.TwoViewGeometryOptions(min_num_inliers=FEWEST_INLIERS)
    options.ransac.max_num_trials, options.ransac.random_seed = 2000, 0
    options.ransac.max_error = 2
    for first, second, matches in overlapping_pairs([view.features.descriptors for view in views]):
        geometry = pycolmap.estimate_two_view_geometry(
            cameras[first], places[first], cameras[second], places[second], matches, options
        )
        database.write_two_view_geometry(first + 1, second + 1, geometry)


def _mapping_options() -> pycolmap.IncrementalPipelineOptions:
    """COLMAP's defaults are for large photos and patient users."""
    options = pycolmap.IncrementalPipelineOptions(
        num_threads=1,
        random_seed=0,
        extract_colors=False,
        max_runtime_seconds=LONGEST_S,
        min_model_size=FEWEST_VIEWS,
        max_num_models=6,
        max_model_overlap=3,
        init_num_trials=40,
        ba_local_max_num_iterations=10,
        ba_local_max_refinements=1,
        ba_global_frames_ratio=1.4,
        ba_global_points_ratio=1.4,
        ba_global_max_num_iterations=25,
        ba_global_max_refinements=2,
        ba_global_function_tolerance=1e-5,
    )
    options.mapper.init_min_num_inliers = 50
    options.mapper.init_min_tri_angle = 12
    options.mapper.abs_pose_min_num_inliers = FEWEST_INLIERS
    options.mapper.abs_pose_max_error = 6
    options.triangulation.ignore_two_view_tracks = False
    return options
