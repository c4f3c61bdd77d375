"""Learning an index: regions, vocabulary, and one file for each method."""
