"""A device profile from timing the real stages on this machine."""

import platform
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

import yaml

from placebits_cloud.index.index import Index
from placebits_core.codebooks.codebook import Codebook, parse_codebook
from placebits_core.codebooks.photo import Photo
from placebits_core.errors import PlacebitsError, UnreadablePhotoError
from placebits_core.execution.parallel import in_a_worker
from placebits_core.files import write_atomically
from placebits_core.inputs.collection import read_collection
from placebits_core.stages import Stage
from placebits_core.vision.description import Description, Model
from placebits_core.vision.features import extract_features
from placebits_core.vision.network import Network
from placebits_core.vision.photos import encode_jpeg
from placebits_sim.generated import require_files
from placebits_sim.scenario import Scenario
from placebits_sim.scenario.profiles import Device
from placebits_sim.simulation.setting import Setting
from placebits_sim.timing import even_sample, mean_cpu_s

MAX_PHOTOS = 16
REPEATS = 2
SMALL_CITY = {"city": {"landmarks": 8, "references_per_landmark": 3}, "fleets": [{"name": "any"}]}

Basis = Literal["fixed", "per_megapixel", "per_feature"]  # the keys of a profile's cost


class Timing(NamedTuple):
    """A stage's CPU time on a photo, and how many of its basis that photo has."""

    stage: Stage
    basis: Basis
    photo_s: float
    units: float = 1

    def cost(self) -> str:
        return f"{1000 * self.photo_s / self.units:.3g} ms"

    def figures(self) -> dict[str, float]:
        return {"photo_s": self.photo_s, f"{self.basis}_s": self.photo_s / self.units}


def calibrate_device(
    out: Path, base: str = "pixel-7", index: Path | None = None, photos: Path | None = None
) -> list[Timing]:
    """Write a profile with the stages timed here, and all else from `base`."""
    if out.exists():
        raise PlacebitsError(f"{out} already exists, so it was left alone. Choose another --out.")
    if photos:
        require_files(photos, "timing")
    device = Device.load(base)
    paths = [record.path for record in read_collection(photos)] if photos else []
    opened = Index.open(index) if index else None
    if not (opened and paths):
        generated = Setting.open(Scenario.model_validate(SMALL_CITY))
        opened = opened or generated.indexes[0]
        paths = paths or [record.path for record in generated.photos]
    sample = even_sample(paths, MAX_PHOTOS)
    timings = in_a_worker(partial(_time_photos, opened.folder), sample)
    write_atomically(out, _profile(device, base, timings).encode())
    return timings


def _time_photos(folder: Path, paths: Sequence[Path]) -> list[Timing]:
    """Each stage's mean over the photos."""
    index = Index.open(folder)
    models = {name: index.model(file) for name, file in index.model_files.items()}
    entry = index.shard_entry(index.codec(), index.catalog.atlas.regions[0])
    codebook = parse_codebook(index.store.read(entry.codebook))
    by_stage = defaultdict(list)
    for path in paths:
        try:
            for timing in _time_photo(Description(path), index, models, codebook):
                by_stage[timing.stage, timing.basis].append(timing)
        except UnreadablePhotoError as cause:
            raise PlacebitsError(f"{path} cannot be timed: {cause}") from None
    means = [
        Timing(*key, fmean(each.photo_s for each in timings), fmean(each.units for each in timings))
        for key, timings in by_stage.items()
    ]
    if not all(timing.units for timing in means):
        raise PlacebitsError("These photos have no features to time. Give photos of buildings.")
    return means


def _time_photo(
    photo: Description, index: Index, models: dict[bytes, Model[Any]], codebook: Codebook
) -> Iterator[Timing]:
    pixels, settings = photo.pixels(), index.vocabulary.features
    megapixels = pixels.shape[0] * pixels.shape[1] / 1e6
    features = len(photo.features(settings).keypoints)
    extract_s = _cpu_s(extract_features, photo.grey(), settings)
    yield Timing(Stage.EXTRACT, "per_megapixel", extract_s, megapixels)
    for model in models.values():
        if isinstance(model, Network):
            yield Timing(Stage.INFER, "fixed", _cpu_s(model.infer, pixels))
        else:  # the photo keeps its features, so only the model's last stage runs
            yield Timing(model.stages[-1], "per_feature", _cpu_s(model.describe, photo), features)
    if Stage.CODE in codebook.coder.phone_stages:
        code_s = _cpu_s(codebook.coder.encode, photo, models.get(codebook.model_name))
        yield Timing(Stage.CODE, "fixed", code_s)
    compress_s = _cpu_s(encode_jpeg, pixels, Photo().quality)
    yield Timing(Stage.COMPRESS, "per_megapixel", compress_s, megapixels)


def _cpu_s(work: Callable[..., object], *arguments: object) -> float:
    return mean_cpu_s(lambda _: work(*arguments), range(REPEATS))


def _profile(device: Device, base: str, timings: list[Timing]) -> str:
    """Spelt out in full, so that no part of a base's cost is added to a timed one."""
    timed = {str(timing.stage): {timing.basis: timing.cost()} for timing in timings}
    profile = device.model_dump(mode="json", exclude_defaults=True, exclude={"clock_hz"})
    profile["stages"] |= timed
    profile["source"] = (
        f"placebits calibrate timed {', '.join(timed)} on one {platform.machine()} core under "
        f"{platform.system()}. All else, the clock included, is from the profile {base}."
    )
    return yaml.safe_dump(profile, sort_keys=False, allow_unicode=True, default_flow_style=None)
