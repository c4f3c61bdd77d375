"""A generated city, with photos and walks, for the demo and for tests that need no real data."""

from placebits_sim.city.generate import TINY_CITY, City, CitySettings, cached_city, generate_city

__all__ = ["TINY_CITY", "City", "CitySettings", "cached_city", "generate_city"]
