"""The features and graphs that come with the public data sets."""

import pandas as pd

from benchmarks.tables import entries_path, graph_path


def side_tables(name):
    """A data set's features, or else its graphs, under the names that `askfill.fit` gives them."""
    if features := {"ml-100k": ml_100k_features, "ml-1m": ml_1m_features}.get(name):
        return dict(zip(("row_features", "col_features"), features(), strict=True))
    paths = {f"{axis}_graph": graph_path(name, axis) for axis in ("row", "col")}
    return {side: pd.read_csv(path) for side, path in paths.items() if path.exists()}


def ml_100k_features():
    """The users' age, gender and occupation, and the films' year and genre flags, by id."""
    folder = entries_path("ml-100k").parent

    def read(name, columns):
        return pd.read_csv(folder / name, sep="|", names=columns, encoding="latin-1")

    users = read("u.user", ["id", "age", "gender", "occupation", "zip"]).drop(columns="zip")
    genres = read("u.genre", ["name", "number"])["name"].tolist()
    films = read("u.item", ["id", "title", "released", "video", "address", *genres])
    films["year"] = pd.to_numeric(films["released"].str[-4:])
    return users, films[["id", "year", *genres]]


def ml_1m_features():
    """The same for ml-1m, whose occupations are numbered and whose years end the titles."""

    def read(name, columns):
        path = entries_path("ml-1m").with_name(name)
        return pd.read_csv(path, sep="::", names=columns, encoding="latin-1", engine="python")

    users = read("users.dat", ["id", "gender", "age", "occupation", "zip"]).drop(columns="zip")
    users["occupation"] = "occupation " + users["occupation"].astype(str)
    films = read("movies.dat", ["id", "title", "genres"])
    films["year"] = pd.to_numeric(films["title"].str[-5:-1])
    return users, films[["id", "year"]].join(films["genres"].str.get_dummies("|"))
