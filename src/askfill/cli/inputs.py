"""Reading what a command is given."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import askfill
from askfill.cli.options import Given
from askfill.cli.terminal import log

if TYPE_CHECKING:
    from askfill.api.model import Model
    from askfill.data.observations import Observations

# These belong to the machine, so they suit a saved model too.
_MACHINE = ("threads", "device")


@dataclass(frozen=True)
class Source:
    """A command's DATA: observations, and the saved model that they are from, if any.

    If the model's observations are not in this process, `data` has only their ids.
    """

    data: Observations
    saved: Model | None = None

    def __len__(self) -> int:
        return len(self.data if self.saved is None else self.saved.learner.ledger)

    @property
    def whole(self) -> Model | Observations:
        """The saved model if there is one, and else the observations."""
        return self.saved or self.data

    def model(self, method: str | None, options: Mapping[str, Any]) -> Model:
        """The saved model, or else one that is fitted now."""
        from askfill.api.calls import refuse_fitting_options

        if self.saved is None:
            return askfill.fit(self.data, method, **options)
        ignored = ["method"] * (method not in (None, self.saved.method))
        refuse_fitting_options(ignored + [o for o in options if o not in _MACHINE])
        return self.saved


def read_source(
    data: list[Path],
    reading: Given,
    output: Path | None,
    options: Mapping[str, Any],
    other_inputs: Iterable[object] = (),
) -> Source:
    """Like `read_data`, for a command that uses a saved model as it is."""
    from askfill.api.saving import holds_model, model_in
    from askfill.data.write import check_output

    inputs = [*other_inputs, *options.values()]
    if not holds_model(data):
        return Source(read_data(data, reading, output, inputs))
    check_output(output, [*data, *inputs])
    model = model_in(data, *map(options.get, _MACHINE), **reading)
    return Source(model.learner.ledger.at_hand(), model)


def read_data(
    data: list[Path], reading: Given, output: Path | None, other_inputs: Iterable[object]
) -> Observations:
    """Check the output's place, then read the data and say how it was understood.

    A saved model stands for its observations.
    """
    from askfill.api.saving import observations_of
    from askfill.data.write import check_output

    check_output(output, [*data, *other_inputs])
    if not data:
        return askfill.Observations.empty()
    observations = observations_of(data, **reading)
    log.info("%s: %s", observations.source, observations.describe())
    return observations
