"""Speed, memory and evidence, measured beside the peers. Run `python -m benchmarks`."""
