"""What the loops that numba compiles have in common."""
