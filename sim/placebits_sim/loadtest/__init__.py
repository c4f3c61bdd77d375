"""Load tests of a running cloud. `run.run_load_test` is the way in."""
