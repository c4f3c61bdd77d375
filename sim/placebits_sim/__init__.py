"""Measuring: the fleet simulator, evaluation, load testing and their reports."""
