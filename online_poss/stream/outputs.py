"""The columns of an answer, for CSV, JSON and Spark alike."""

import operator
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from online_poss.decision.abstain import Abstain
from online_poss.decision.unwrap import layers
from online_poss.possibility.quadruple import Quadruple
from online_poss.stream.answers import Answer, Band, is_regressor
from online_poss.stream.extras import EXTRAS
from online_poss.stream.live import LiveStream

DECISIONS = {None: "predict", "epistemic": "abstain_epistemic", "aleatoric": "abstain_aleatoric"}


class Column(NamedTuple):
    """One column of the output.

    Attributes
    ----------
    kind
        What a writer must handle. A "number" is a float, which may be infinite. The kinds
        "patient", "time", "id" and "label" are the user's own values.
    value
        Takes the cell from an answer. None is an empty cell.
    """

    name: str
    kind: Literal["integer", "patient", "time", "id", "label", "number", "text"]
    value: Callable[[Answer], Any]


def columns_of(stream: LiveStream) -> list[Column]:
    """Return the columns of a stream's answers, in order."""
    numeric = is_regressor(stream.model)
    columns = [_field("event", "integer")]
    columns += [_field(n, n) for n in ("patient", "time", "id") if getattr(stream, n) is not None]
    columns.append(_field("prediction", "number" if numeric else "label"))
    for name in Band._fields if numeric else Quadruple._fields:
        columns.append(Column(name, "number", operator.attrgetter(f"uncertainty.{name}")))
    abstains = any(isinstance(layer, Abstain) for layer, _ in layers(stream.model))
    if abstains or (stream.network and not numeric):
        columns.append(Column("decision", "text", lambda answer: DECISIONS[answer.reason]))
    return columns + [Column(*column) for name in stream.extras or () for column in EXTRAS[name]]


def _field(name: str, kind: Any) -> Column:
    return Column(name, kind, operator.attrgetter(name))
