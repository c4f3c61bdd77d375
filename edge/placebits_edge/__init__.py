"""The phone: its exchange with the cloud, its caches, and the edge service."""
