"""The experiments of Ji et al. 2011, section 5, on a collection of the user's own."""
