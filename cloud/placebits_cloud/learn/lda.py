"""Latent Dirichlet allocation (Blei et al. 2003), a baseline of Ji et al. 2014 (V-C).

The phone sends its photo's share of each topic. It stops inference after the first step, which
shares each word out among the topics, because that step is a matrix. Topics are learnt without
labels. In the cloud a reference takes the mean of its true neighbours, as under the other codecs.
"""

import numpy as np

from placebits_cloud.learn.conjunctive import conjunctive_queries
from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_cloud.learn.ppca import axis_count, subspace_of

ROUNDS, STEPS_A_PHOTO = 5, 20
TOPIC_PRIOR, WORD_PRIOR = 0.1, 0.02


def learn(lesson: Lesson) -> Learnt:
    from sklearn.decomposition import LatentDirichletAllocation  # slow to import

    seen = np.flatnonzero(lesson.hits.sum(axis=0))
    topics = axis_count(lesson, len(seen))
    rows = np.zeros((max(topics, 1), len(lesson.idf)), np.float32)
    if topics:
        model = LatentDirichletAllocation(
            topics,
            doc_topic_prior=TOPIC_PRIOR,
            topic_word_prior=WORD_PRIOR,
            max_iter=ROUNDS,
            max_doc_update_iter=STEPS_A_PHOTO,
            random_state=lesson.seed,
        )
        counts = model.fit(lesson.counts[:, seen]).components_ - WORD_PRIOR
        # The 1 trusts a word less the more seldom it was seen.
        rows[:, seen] = counts / (counts.sum(axis=0) + 1) * lesson.idf[seen]
    return subspace_of(lesson, rows, conjunctive_queries(lesson).neighbours().dot)
