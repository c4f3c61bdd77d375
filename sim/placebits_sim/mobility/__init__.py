"""Where each phone goes and what it does there, worked out ahead with NumPy."""
