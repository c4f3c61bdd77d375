"""Speed beside peers and baselines: `python -m benchmarks`. docs/performance.md has the method."""
