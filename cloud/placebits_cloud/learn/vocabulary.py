"""Hierarchical k-means. A node splits only if it can fill its children, so size follows data."""

from collections import deque

import numpy as np

from placebits_cloud.learn.kmeans import kmeans
from placebits_core.arrays import Bytes
from placebits_core.features import FeatureSettings
from placebits_core.vocabulary import Vocabulary

BRANCHES, LEVELS = 10, 5
DESCRIPTORS_A_WORD = 2


def learn_vocabulary(descriptors: Bytes, features: FeatureSettings, seed: int) -> Vocabulary:
    rng = np.random.default_rng(seed)
    centres, branches = [np.zeros_like(descriptors[:1])], []
    waiting = deque([(descriptors, 0)])
    while waiting:
        members, level = waiting.popleft()
        wanted = min(BRANCHES, len(members) // DESCRIPTORS_A_WORD) if level < LEVELS else 0
        if wanted < 2:
            branches.append(0)
            continue
        children, labels = kmeans(members, wanted, rng)
        centres.append(children)
        branches.append(len(children))
        waiting.extend((members[labels == child], level + 1) for child in range(len(children)))
    return Vocabulary(features, np.array(branches, np.uint8), np.concatenate(centres))
