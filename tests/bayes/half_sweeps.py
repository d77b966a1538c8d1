"""A back end for a table with gaps, and a half-sweep of it under random conditions."""

import numpy as np

from askfill.bayes.gibbs.sweep import Conditions, Results
from askfill.core.cells import Cells
from askfill.core.lanes import padded

F = np.float32


def held_by(holder, table, workers, *device):
    cells = Cells(*np.int32(np.nonzero(~np.isnan(table))))
    return holder(cells, F(table[cells.rows, cells.cols]), table.shape, workers, *device)


def sweep_of(backend, axis, shape, size):
    width = padded(size + 1)
    rng, (count, partners) = np.random.default_rng(1), shape[::-1] if axis else shape
    design, root = np.zeros((partners, width), F), rng.normal(size=(size, size))
    design[:, : size + 1] = rng.normal(size=(partners, size + 1))
    design[:, 0] = rng.uniform(0.5, 2, partners)
    noise, tightness = F(rng.uniform(0.5, 2, (2, count)))
    prior, means = F(root @ root.T + np.eye(size)), F(rng.normal(size=(count, size)))
    given = Conditions(design, noise, prior, tightness, means, np.uint64(2**63 + 5), 0.7)
    shapes = (count, width), (count, width), count, (count, width, width)
    results = Results(*(np.zeros(shape, F) for shape in shapes))
    results.draws[:, :size] = rng.normal(size=(count, size))
    put, get = backend.space.put, backend.space.get
    held = Results(*map(put, results))._replace(errors=results.errors)
    backend.half_sweep(axis, given._replace(design=put(design), prior_means=put(means)), held)
    return given, Results(get(held.draws), get(held.means), held.errors, get(held.covariances))
