"""Errors, array types, threads, progress and the tools that kernels are written with."""
