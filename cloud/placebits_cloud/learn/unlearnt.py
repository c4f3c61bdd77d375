"""The methods that have nothing to learn: send everything, or send nothing."""

import numpy as np

from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_core.codebooks.blank import Blank
from placebits_core.codebooks.descriptors import Descriptors
from placebits_core.codebooks.histogram import Histogram
from placebits_core.codebooks.photo import Photo


def tree_histogram(lesson: Lesson) -> Learnt:
    # The query's half of the IDF is folded in here, so that decoding needs no table.
    return Learnt(Histogram(len(lesson.idf)), lesson.histograms.multiply(lesson.idf).T)


def bag_of_words(lesson: Lesson) -> Learnt:
    return Learnt(Histogram(len(lesson.idf), uncompressed=True), tree_histogram(lesson).postings)


def local_features(lesson: Lesson) -> Learnt:
    return Learnt(Descriptors(lesson.features), tree_histogram(lesson).postings)


def whole_photo(lesson: Lesson) -> Learnt:
    return Learnt(Photo(), tree_histogram(lesson).postings)


def no_photo(lesson: Lesson) -> Learnt:
    return Learnt(Blank(), np.empty((0, len(lesson.photos))))
