"""The features that come with the public data sets."""

import pandas as pd

from benchmarks.tables import entries_path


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
