"""CPU time and memory by stage, on this machine (Ji et al. 2011, table 1)."""

import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from placebits_cloud.building.options import BuildOptions
from placebits_cloud.building.teaching import Assignment, learn_shard
from placebits_cloud.cloud import Cloud
from placebits_cloud.index.index import Index
from placebits_core.codebooks.codebook import parse_codebook
from placebits_core.execution.parallel import in_a_worker
from placebits_core.stages import Stage
from placebits_core.vision.description import Description
from placebits_core.vision.features import extract_features
from placebits_proto import services_pb2 as pb
from placebits_sim.study.experiments import FEATURES
from placebits_sim.study.results import LEARN, SEARCH, Cost
from placebits_sim.timing import even_sample, mean_cpu_s

TIMED_PHOTOS = 8


def measure_costs(index: Index, codecs: Sequence[str], paths: Sequence[Path]) -> list[Cost]:
    sample = even_sample(paths, TIMED_PHOTOS)
    return in_a_worker(partial(_costs, index.folder, codecs), sample)


def _costs(folder: Path, codecs: Sequence[str], paths: Sequence[Path]) -> list[Cost]:
    photos, costs = [Description(path) for path in paths], []
    pixels = [photo.grey() for photo in photos]
    for name, recipe in FEATURES.items():
        settings = BuildOptions(features=recipe.features, sampling=recipe.sampling).local_features
        extract = partial(extract_features, settings=settings)
        costs.append(Cost(name, Stage.EXTRACT, mean_cpu_s(extract, pixels), None))
    return costs + [cost for codec in codecs for cost in _codec_costs(folder, codec, photos)]


def _codec_costs(folder: Path, codec: str, photos: Sequence[Description]) -> Iterator[Cost]:
    """A stage's memory is measured from nothing loaded, so that it counts what the stage holds."""
    index, first = Index.open(folder), photos[0]
    region = max(index.catalog.atlas.regions, key=lambda r: index.manifest.regions[r].photos)
    entry, name = index.shard_entry(codec, region), index.manifest.codecs[codec].method
    data = index.store.read(entry.codebook)
    codebook, model = parse_codebook(data), None
    if file := entry.model:
        model = index.model(file)
        for photo in photos:
            photo.under(model)  # so that no later stage is charged for an earlier one
        cpu_s = mean_cpu_s(model.describe, photos)
        memory_bytes = _peak_bytes(lambda: index.model(file).describe(first))
        yield Cost(name, model.stages[-1], cpu_s, memory_bytes)

    encode = partial(codebook.coder.encode, model=model)
    codes = list(map(encode, photos))
    cpu_s = mean_cpu_s(encode, photos)
    memory_bytes = _peak_bytes(lambda: parse_codebook.__wrapped__(data).coder.encode(first, model))
    yield Cost(name, codebook.coder.phone_stages[-1], cpu_s, memory_bytes)

    payloads = [codebook.payload(code, None) for code in codes]
    queries = [pb.SearchRequest(codebook=codebook.name, payload=payload) for payload in payloads]
    cpu_s = mean_cpu_s(Cloud(index).search, queries)
    memory_bytes = _peak_bytes(lambda: Cloud(Index.open(folder)).search(queries[0]))
    yield Cost(name, SEARCH, cpu_s, memory_bytes + index.store.size(entry.postings))  # mapped

    if index.manifest.codecs[codec].bits:
        task = Assignment.of(index, codec, region)
        cpu_s = mean_cpu_s(learn_shard, [task])
        yield Cost(name, LEARN, cpu_s, _peak_bytes(lambda: learn_shard(task)))


def _peak_bytes(work: Callable[[], object]) -> int:
    """Of Python's and NumPy's allocations. Those inside OpenCV and polars cannot be traced."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
