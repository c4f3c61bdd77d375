"""Landmark search from a phone in a few dozen bits."""
