"""Benchmarks. Each module has a `run(data)` that prints Markdown tables."""
