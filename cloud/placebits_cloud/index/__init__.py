"""An index on disk: immutable files named by their content, and one manifest."""
