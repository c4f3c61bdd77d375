"""Shipped scenarios, and the device, radio and link profiles that they name."""
