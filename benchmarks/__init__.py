"""Measures askfill, beside its peers where it has any. Run `make bench`."""
