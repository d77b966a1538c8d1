"""The completers by name. A new one is a file and a line here."""

from collections.abc import Callable
from typing import Any, NamedTuple

from askfill.bayes.gibbs import BayesOptions
from askfill.completers.bayes import complete_bayes
from askfill.completers.completion import Completion, Problem
from askfill.completers.dual_graph import complete_dual_graph
from askfill.graphs.product import Smoothness


class Completer(NamedTuple):
    complete: Callable[[Problem, Any], Completion]
    options: type[Any]  # a dataclass that checks itself
    uses_graphs: bool = True


COMPLETERS = {
    "bayes": Completer(complete_bayes, BayesOptions, uses_graphs=False),
    "dual-graph": Completer(complete_dual_graph, Smoothness),
}
