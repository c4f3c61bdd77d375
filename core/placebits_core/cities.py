"""Telling apart the cities that some positions lie in."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from placebits_core.arrays import Floats, Ints
from placebits_core.geography import points_of

BLOCK_M = 25_000  # positions in cubes of this size that touch are in one city


def city_numbers(lat: Floats, lon: Floats) -> Ints:
    """The city of each position. City 0 has the most."""
    blocks, block = np.unique(points_of(lat, lon) // BLOCK_M, axis=0, return_inverse=True)
    tree = KDTree(blocks)
    touching = tree.sparse_distance_matrix(tree, 1, p=np.inf, output_type="coo_matrix")
    cities: Ints = connected_components(touching, directed=False)[1][block]
    ranks: Ints = np.argsort(np.argsort(-np.bincount(cities), kind="stable"))
    return ranks[cities]
