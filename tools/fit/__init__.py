"""Fitters: each rewrites constants in the sources."""
