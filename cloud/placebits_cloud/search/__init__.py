"""Answering queries: visual scores first, then a cheap weighing with the position."""
