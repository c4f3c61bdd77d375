"""Numbers, positions and matrices in few bits: the parts that codebooks are made of."""
