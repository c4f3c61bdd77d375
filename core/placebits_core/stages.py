"""The kinds of work in a query, so that a simulator can charge each to whoever does it."""

from enum import StrEnum


class Stage(StrEnum):
    EXTRACT = "extract"  # local features from pixels
    QUANTISE = "quantise"  # words from local features
    AGGREGATE = "aggregate"  # one vector from local features
    INFER = "infer"  # one vector from pixels, by a neural network
    COMPRESS = "compress"  # a JPEG from pixels
    CODE = "code"  # a few bytes from words or a vector
