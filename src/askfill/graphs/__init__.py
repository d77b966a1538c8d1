"""Graphs on a table's rows and columns: building them, and their Laplacians' spectra."""

from askfill.graphs.builders import from_features, from_observations

__all__ = ["from_features", "from_observations"]
