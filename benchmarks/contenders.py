"""One contender on one data set, in a process of its own: prints RMSE, seconds and peak memory.

    python -m benchmarks.contenders DATA_SET THREADS REPEATS NAME SETTINGS_AS_JSON

Each contender goes from frames to predictions and returns a function that collects them. That
function is outside the clock, which spares the peers their slow unpacking.
"""

import json
import sys
from functools import partial

import numpy as np
from scipy import sparse

from benchmarks.harness import peak_megabytes, timed
from benchmarks.tables import rmse, split


def askfill(train, test, threads, **settings):
    import askfill

    predicted = askfill.fit(train, threads=threads, **settings).predict(test)
    return lambda: predicted["estimate"]


def cmfrec(train, test, threads, **settings):
    from cmfrec import CMF

    model = CMF(nthreads=threads, **settings).fit(_matrix(train, _shape(train, test)))
    predicted = model.predict(test["row"].to_numpy(), test["col"].to_numpy())
    return lambda: predicted


def surprise(train, test, threads, **settings):
    from surprise import SVD, Dataset, Reader

    reader = Reader(rating_scale=(train["value"].min(), train["value"].max()))
    model = SVD(random_state=0, **settings)
    model.fit(Dataset.load_from_df(train, reader).build_full_trainset())
    return lambda: [model.predict(*cell).est for cell in zip(test["row"], test["col"], strict=True)]


def smurff(train, test, threads, rank, burn_in, draws):
    import smurff

    centre, shape = train["value"].mean(), _shape(train, test)
    session = smurff.TrainSession(
        num_latent=rank, burnin=burn_in, nsamples=draws, num_threads=threads, seed=0, verbose=0
    )
    parts = (_matrix(part, shape, centre) for part in (train, test))
    session.addTrainAndTest(*parts, smurff.FixedNoise(1.5))
    session.init()
    while session.step():
        pass

    def collect():
        found = {tuple(cell.coords): cell.pred_avg for cell in session.getTestPredictions()}
        return [centre + found[cell] for cell in zip(test["row"], test["col"], strict=True)]

    return collect


def myfm(train, test, threads, sweeps, observed_sets):
    """Rank 10, on standardised values."""
    from myfm import MyFMRegressor, RelationBlock

    seen = _matrix(train.assign(value=1.0), _shape(train, test)).tocsr()
    sides = {}
    for axis, pattern in (("row", seen), ("col", seen.T.tocsr())):
        sides[axis] = [sparse.identity(pattern.shape[0])]
        if observed_sets:
            sides[axis].append(sparse.diags(np.maximum(pattern.getnnz(1), 1) ** -0.5) @ pattern)

    def design(part):
        tables = {axis: sparse.hstack(blocks).tocsr() for axis, blocks in sides.items()}
        if observed_sets:
            return None, [RelationBlock(part[axis].to_numpy(), tables[axis]) for axis in tables]
        return sparse.hstack([tables[axis][part[axis].to_numpy()] for axis in tables]).tocsr(), []

    centre, spread = train["value"].mean(), train["value"].std()
    x, relations = design(train)
    model = MyFMRegressor(rank=10, random_seed=0).fit(
        x,
        (train["value"].to_numpy() - centre) / spread,
        X_rel=relations,
        n_iter=sweeps,
        n_kept_samples=sweeps - 5,
        group_shapes=[block.shape[1] for blocks in sides.values() for block in blocks],
        callback=lambda *_: (False, None),
    )
    return lambda: centre + spread * model.predict(*design(test))


def _shape(train, test):
    return tuple(int(max(train[axis].max(), test[axis].max())) + 1 for axis in ("row", "col"))


def _matrix(part, shape, centre=0.0):
    return sparse.coo_matrix((part["value"] - centre, (part["row"], part["col"])), shape)


def main(data_set, threads, repeats, name, settings):
    contender = {f.__name__: f for f in (askfill, cmfrec, surprise, smurff, myfm)}[name]
    run = partial(contender, threads=int(threads), **json.loads(settings))
    train, test = split(data_set)
    run(train[:500], train[:500])  # imports, and loads compiled code
    collect, seconds = timed(lambda: run(train, test), int(repeats))
    error = rmse(np.clip(collect(), train["value"].min(), train["value"].max()), test)
    print(json.dumps({"rmse": error, "seconds": seconds, "megabytes": peak_megabytes()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
