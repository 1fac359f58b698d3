"""Benchmarks. Run one from the clone with `python -m benchmarks.NAME --data DIR`."""
