"""How well cameras are recovered, on scenes whose cameras were surveyed.

    python benchmarks/structure_from_motion.py camera_centres.csv

The file has the columns path, x_m, y_m and z_m, and each scene's photos have their own folder.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import pycolmap
from scipy.spatial.distance import pdist

from placebits_cloud.structure.colmap import View, reconstruct
from placebits_cloud.structure.survey import registered
from placebits_core.vision.description import Description
from placebits_core.vision.features import FeatureSettings


def measure(photos: list[Description], centres: np.ndarray) -> str:
    views = [View(p.features(FeatureSettings()), *p.pixels().shape[1::-1]) for p in photos]
    with TemporaryDirectory() as folder:
        start = time.process_time()
        reconstruct(views, Path(folder))
        cpu_s = time.process_time() - start
        models = map(pycolmap.Reconstruction, Path(folder).iterdir())
        model = max(models, key=lambda model: model.num_reg_images())
    images = registered(model)
    found = np.array([image.projection_center() for image in images])
    true = centres[[int(image.name) for image in images]]
    errors = np.linalg.norm(pycolmap.estimate_sim3d(found, true) * found - true, axis=1)
    errors /= pdist(centres).max()
    return (
        f"{len(images)} of {len(photos)} views in {cpu_s:.1f} CPU-s. Error over extent: mean "
        f"{errors.mean():.2%}, worst {errors.max():.2%}, {np.sum(errors < 0.01)} within 1%"
    )


if __name__ == "__main__":
    file = Path(sys.argv[1])
    scenes = pl.read_csv(file).with_columns(scene=pl.col("path").str.split("/").list.first())
    for (scene,), rows in scenes.group_by("scene", maintain_order=True):
        photos = [Description(file.parent / path) for path in rows["path"]]
        print(f"{scene}: {measure(photos, rows['x_m', 'y_m', 'z_m'].to_numpy())}")
