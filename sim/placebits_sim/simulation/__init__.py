"""The fleet simulator: the shipped phone and cloud, with modelled time and energy."""
