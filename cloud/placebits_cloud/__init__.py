"""The cloud: learning an index, storing it, searching it and serving it."""
