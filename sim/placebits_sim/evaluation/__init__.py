"""Accuracy on held-out photos, each sent as real bytes through the shipped phone and cloud."""
