"""Judging samplers on tables whose every value is known."""
