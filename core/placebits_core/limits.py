"""The protocol's limits, which both sides enforce."""

MAX_TOP = 100  # matches in one reply
MAX_CODE_BYTES = 1024  # of a payload that has a budget, refinement included
MAX_LAYOUT_BYTES = 4096
