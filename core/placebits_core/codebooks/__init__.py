"""Codebooks, and the few kinds of coder that every learner ends in."""
