"""What was mined: a point cloud that can be turned, and the patterns found in photos."""

from collections.abc import Sequence

import numpy as np

from placebits_cloud.index.index import Index
from placebits_cloud.structure.clouds import clouds_of
from placebits_core.atlas import CITY_WIDE
from placebits_core.codebooks.codebook import parse_codebook
from placebits_core.codebooks.pattern_set import PatternSet
from placebits_core.coding.patterns import Patterns
from placebits_sim.report import words
from placebits_sim.report.page import Block, Figure
from placebits_sim.report.study.pictures import found_patterns
from placebits_sim.study.examples import Example
from placebits_sim.study.laboratory import codec_in
from placebits_sim.study.runs import run_of

FARTHEST_SHARE = 0.98  # of the points are drawn; a few strays would shrink the rest to a dot
STYLES = {
    False: ("Other points", {"size": 1.5, "color": "#7b8794"}),
    True: ("In a chosen pattern", {"size": 3, "color": "#e0801a"}),
}


def mined(index: Index, examples: Sequence[Example]) -> list[Block]:
    entry = index.shard_entry(codec_in(index, run_of("cbop")), CITY_WIDE)
    coder = parse_codebook(index.store.read(entry.codebook)).coder
    assert isinstance(coder, PatternSet)
    drawn = [found_patterns(example, coder.patterns) for example in examples]
    return [*_largest_cloud(index, coder.patterns), *drawn]


def _largest_cloud(index: Index, patterns: Patterns) -> list[Block]:
    photos = index.references()
    sightings = [photos.sightings(row) for row in range(len(photos))]
    clouds = list(clouds_of(sightings))
    if not clouds:
        return []
    cloud = max(clouds, key=lambda cloud: len(cloud.xyz))
    rows = [row for row, seen in enumerate(sightings) if cloud.name in seen["cloud"][:1]]
    xyz = cloud.xyz - np.median(cloud.xyz, axis=0)
    distances = np.linalg.norm(xyz, axis=1)
    drawn = distances <= np.quantile(distances, FARTHEST_SHARE)
    chosen = np.isin(cloud.words, patterns.words[patterns.orders[patterns.pattern_of_word] > 1])
    traces = []
    for kind, (name, marker) in STYLES.items():
        right, down, ahead = xyz[drawn & (chosen == kind)].astype(float).round(1).T
        points = {"x": right, "y": ahead, "z": -down, "hoverinfo": "skip", "marker": marker}
        traces.append({"type": "scatter3d", "mode": "markers", "name": name} | points)
    scene = {f"{axis}axis": {"visible": False} for axis in "xyz"}
    view = {"aspectmode": "data", "camera": {"eye": {"x": 0.6, "y": -1.6, "z": 0.3}}}
    first = photos.table.row(rows[0], named=True)
    caption = (
        f"{words.counted(len(xyz), 'point')} from {words.counted(len(rows), 'photo')}. "
        "Drag to turn it."
    )
    title = f"The largest point cloud: {first['landmark'] or first['photo']}"
    return [Figure(title, traces, {"scene": scene | view, "height": 520}, caption, wide=True)]
