"""Each module lists its METRICS."""
