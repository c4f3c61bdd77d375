"""One scenario over a grid of values, each with several seeds."""
