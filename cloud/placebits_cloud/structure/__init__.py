"""The shape of landmarks in three dimensions, for the methods that learn from it."""
