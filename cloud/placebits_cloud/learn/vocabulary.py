"""Hierarchical k-means. A node splits only if it can fill its children, so size follows data."""

from collections import deque

import numpy as np

from placebits_cloud.learn.kmeans import kmeans
from placebits_core.arrays import Bytes, Ints
from placebits_core.vision.features import FeatureSettings
from placebits_core.vision.vocabulary import Vocabulary, steps_of

BRANCHES, LEVELS = 10, 5
DESCRIPTORS_A_WORD = 2  # words this fine are seldom hit by chance


def learn_vocabulary(
    descriptors: Bytes, features: FeatureSettings, seed: int, max_words: int | None = None
) -> Vocabulary:
    rng = np.random.default_rng(seed)
    centres, branches, sizes = [np.zeros_like(descriptors[:1])], [], []
    waiting = deque([(descriptors, 0)])
    while waiting:
        members, level = waiting.popleft()
        sizes.append(len(members))
        wanted = min(BRANCHES, len(members) // DESCRIPTORS_A_WORD) if level < LEVELS else 0
        if wanted < 2 and level:
            branches.append(0)
            continue
        children, labels = kmeans(members, max(wanted, 1), rng)
        centres.append(children)
        branches.append(len(children))
        waiting.extend((members[labels == child], level + 1) for child in range(len(children)))
    counts = np.array(branches, np.uint8)
    tree = Vocabulary(features, counts, steps_of(np.concatenate(centres), counts))
    return _pruned(tree, np.array(sizes), max_words) if max_words else tree


def _pruned(tree: Vocabulary, sizes: Ints, max_words: int) -> Vocabulary:
    """Undo the splits that took least off the descriptors' error (Ji et al. 2014, V-E)."""
    parents = np.repeat(np.arange(len(sizes)), tree.branches)  # of every node but the root
    moved = np.square(tree.steps[1:], dtype=np.float32).sum(axis=1)
    gains = np.bincount(parents, sizes[1:] * moved, len(sizes)).astype(float)
    gains[0] = np.inf
    for _ in range(LEVELS):  # a split lasts no longer than the one above it
        gains[1:] = np.minimum(gains[1:], gains[parents])
    order = np.argsort(-gains, kind="stable")
    words = 1 + np.cumsum(np.maximum(tree.branches[order].astype(int) - 1, 0))
    splits = np.zeros(len(sizes), bool)
    splits[order[words <= max_words]] = True
    kept = np.append(True, splits[parents])
    return Vocabulary(tree.features, (tree.branches * splits)[kept], tree.steps[kept])
