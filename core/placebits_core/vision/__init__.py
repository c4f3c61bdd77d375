"""From a photo's pixels to its features, words and vector."""
