"""Jostle's benchmarks. Run them with scripts/bench; README.md here gives the method."""
