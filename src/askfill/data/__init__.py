"""Ids, observations, and reading and writing tables: where labels become positions."""
