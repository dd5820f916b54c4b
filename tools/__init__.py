"""Run these from the project's root, as in: python3 -m tools.bench.bins --help"""
