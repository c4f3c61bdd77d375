"""Stubs generated from `proto/placebits/v1` by `make stubs`."""
