"""The benchmarks of scripts/bench. docs/performance.md gives their methods."""
