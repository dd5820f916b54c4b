"""What benchmarks and fitters share."""
