"""Visual-aware spectral clustering of a city into regions (Ji et al. 2011, section 4.1).

The graph's nodes are cells of photos, joined within an ε-ball. The paper cuts it into all regions
at once, which takes an eigenvector for each. We cut the heaviest part in two until none is too
heavy: that takes three, and lets the number of regions follow the data.
"""

from dataclasses import dataclass
from heapq import heappop, heappush
from operator import itemgetter

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.sparse.linalg import eigsh
from scipy.spatial import KDTree

from placebits_cloud.index.references import References
from placebits_cloud.learn.weights import unit_rows
from placebits_core.arrays import Bools, Floats, Ints
from placebits_core.atlas import Atlas
from placebits_core.errors import PlacebitsError
from placebits_core.geography import degrees_of

CELL_M = 80.0
EPSILON_M = 300.0
MAX_PLACES = 30  # the paper's regions average 24 landmarks
MAX_EXTENT_M = 2500.0  # beyond it, a fix good to 30 m no longer fits in two bytes


@dataclass(frozen=True)
class Cells:
    points: Floats
    places: Floats  # how many landmarks or distinct spots each holds
    histograms: sparse.csr_array

    def take(self, rows: Ints) -> "Cells":
        return Cells(self.points[rows], self.places[rows], self.histograms[rows])


def cell_numbers(photos: References) -> Ints:
    """For each photo, the cell that it was taken in, or -1 if it has no position."""
    corners = pl.DataFrame(
        np.floor(photos.points[photos.located] / CELL_M), list("xyz"), orient="row"
    )
    numbers = np.full(len(photos), -1, np.int32)
    numbers[photos.located] = corners.select(pl.struct("*").rank("dense") - 1).to_series()
    return numbers


def learn_atlas(photos: References, looks: sparse.csr_array, count: int | None) -> Atlas:
    """`looks` has a row for each of the `cell_numbers`: the summed histograms of its photos."""
    cells = _cells(photos, looks)
    most = max(len(cells.points), 1)
    if count and count > most:
        raise PlacebitsError(
            f"--regions {count} is too many: the photos' positions allow at most {most}."
        )
    parts = _partition(cells, count) if len(cells.points) else []
    if len(parts) <= 1:
        return Atlas(np.empty(0), np.empty(0), np.empty(0, np.int32))
    lat, lon = degrees_of(cells.points[np.concatenate(parts)])
    numbers = np.repeat(np.arange(len(parts)) + 1, [len(part) for part in parts])
    return Atlas.from_message(Atlas(lat, lon, numbers).to_message())  # rounded as phones hold it


def _cells(photos: References, looks: sparse.csr_array) -> Cells:
    rows = np.flatnonzero(photos.located)
    summing = sparse.csr_array(
        (np.ones(len(rows)), (cell_numbers(photos)[rows], np.arange(len(rows)))),
        (looks.shape[0], len(rows)),
    )
    centres = summing @ photos.points[rows] / summing.sum(axis=1)[:, None]
    return Cells(centres, summing @ (1 / photos.peer_counts[rows]), unit_rows(looks))


def _partition(cells: Cells, count: int | None) -> list[Ints]:
    def overload(part: Ints) -> float:
        if len(part) == 1:
            return 0.0
        extent_m = float(np.linalg.norm(np.ptp(cells.points[part], axis=0)))
        return max(float(cells.places[part].sum()) / MAX_PLACES, extent_m / MAX_EXTENT_M)

    def entry(path: str, part: Ints) -> tuple[float, str, Ints]:
        return -overload(part), path, part

    heap = [entry("", np.arange(len(cells.points)))]
    while len(heap) < count if count else heap[0][0] < -1:
        _, path, part = heappop(heap)
        side = _bisect(cells.take(part))
        heappush(heap, entry(path + "0", part[side]))
        heappush(heap, entry(path + "1", part[~side]))
    return [part for _, _, part in sorted(heap, key=itemgetter(1))]


def _bisect(cells: Cells) -> Bools:
    tree = KDTree(cells.points)
    affinity = sparse.csr_array(
        tree.sparse_distance_matrix(tree, EPSILON_M, output_type="coo_matrix")
    )
    affinity.data = np.exp(-2 * (affinity.data / EPSILON_M) ** 2)
    islands, island = connected_components(affinity, directed=False)
    if islands > 1:  # the spectrum says nothing of which islands belong together, and the map does
        sums = np.column_stack([np.bincount(island, axis) for axis in cells.points.T])
        centres = (sums / np.bincount(island)[:, None])[island]
        return _along_main_axis(centres)
    spectral = _embed(affinity)
    side = spectral[:, 0] > np.median(spectral[:, 0])
    for _ in range(10):
        near, far = (_distances(cells, spectral, members) for members in (side, ~side))
        if not 0 < np.count_nonzero(near < far) < len(side):
            break
        side = near < far
    return side


def _along_main_axis(points: Floats) -> Bools:
    offsets = points - points.mean(axis=0)
    along = offsets @ np.linalg.svd(offsets, full_matrices=False).Vh[0]
    side: Bools = along > 0
    return side


def _embed(affinity: sparse.csr_array) -> Floats:
    """The smoothest eigenvectors of the normalised Laplacian, the smoother the longer."""
    matrix, root_degrees = laplacian(affinity, normed=True, return_diag=True)
    if matrix.shape[0] < 200:
        values, vectors = np.linalg.eigh(matrix.toarray())
    else:
        values, vectors = eigsh(matrix.tocsc(), 3, sigma=-1e-3, v0=np.ones(matrix.shape[0]))
    smoothest = np.argsort(values)[1:3]
    embedded: Floats = vectors[:, smoothest] / root_degrees[:, None] / np.sqrt(values[smoothest])
    return embedded


def _distances(cells: Cells, spectral: Floats, members: Bools) -> Floats:
    """Visual distance times spectral distance, from each cell to a cluster (equation 37)."""
    look = cells.histograms.T @ members
    visual = 1 - cells.histograms @ look / max(np.linalg.norm(look), 1e-12)
    product: Floats = visual * np.linalg.norm(spectral - spectral[members].mean(axis=0), axis=1)
    return product
