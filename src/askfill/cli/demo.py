"""The whole loop, on a generated screen."""

import pandas as pd

from askfill.api.calls import fit
from askfill.cli.terminal import show
from askfill.data.synthetic import drug_screen
from askfill.evaluation.campaign import cells_to_match, replay_campaign

_START, _PLATE, _PLATES = 900, 384, 4


def run_demo(seed: int) -> None:
    screen = drug_screen(seed=seed)
    measured = screen.sample(_START, random_state=seed)
    hidden = screen.drop(measured.index)
    model = fit(measured, seed=seed)
    print(f"A made-up drug screen, of which a tenth is measured:\n{model.data.describe()}\n")

    filled = model.predict(hidden).assign(truth=hidden["value"].to_numpy()).drop(columns="seen")
    covered = filled["truth"].between(filled["lower"], filled["upper"]).mean()
    print(f"1. Fill the gaps. The 90% intervals hold {covered:.0%} of the hidden values.\n")
    show(filled.head())

    print("\n2. Ask what to measure next.\n")
    show(model.ask(5))

    print(f"\n3. Measure plates of {_PLATE} cells. The error over the whole table:\n")
    asked = replay_campaign(screen, _START, [_PLATE] * _PLATES, seed=seed)
    chance = replay_campaign(screen, _START, [_PLATE] * 3 * _PLATES, "random", seed=seed)
    errors = {"chosen by askfill": asked["whole_table"], "at random": chance["whole_table"]}
    show(pd.DataFrame({"cells measured": asked["measured"], **errors}, asked.index))

    spent, needed = (
        asked["measured"].iloc[-1],
        cells_to_match(chance, asked["whole_table"].iloc[-1]),
    )
    needs = f"over {chance['measured'].iloc[-1]:,}" if pd.isna(needed) else f"{needed:,.0f}"
    print(f"\nRandom sampling needs {needs} cells for the error that askfill has at {spent:,}.")
    print("\nOn your own table:  askfill fill table.csv    askfill ask table.csv -n 96")
