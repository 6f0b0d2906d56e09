"""What can be said of a case besides its quadruple, in a run's steps and a stream's answers."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from online_poss.decision.unwrap import layers
from online_poss.features.values import show


def in_words(unfamiliar: dict[Hashable, str]) -> str | None:
    return "; ".join(f"{name}: {reason}" for name, reason in unfamiliar.items()) or None


# For each extra, its columns: the name, the kind, and the cell of a step or an answer.
EXTRAS: dict[str, list[tuple[str, Any, Callable[[Any], Any]]]] = {
    "probability": [("probability", "number", lambda answer: answer.probability)],
    "interval": [
        ("lower", "number", lambda answer: answer.interval.lower),
        ("upper", "number", lambda answer: answer.interval.upper),
    ],
    "unfamiliar": [("unfamiliar", "text", lambda answer: in_words(answer.unfamiliar))],
}


def read_extras(extras: Iterable[str] | None) -> list[str] | None:
    """Return the option `extras` as a list in a fixed order, or None if it names none."""
    names = [extras] if isinstance(extras, str) else list(extras or ())
    for name in names:
        if name not in EXTRAS:
            raise ValueError(f"the extras are {', '.join(EXTRAS)}; got {show(name)}")
    return [name for name in EXTRAS if name in names] or None


def named_label(model: Any) -> Hashable:
    """Return the label of a `Threshold` among a model's layers; None if there is none."""
    named = (getattr(layer, "label", None) for layer, _ in layers(model))
    return next((label for label in named if label is not None), None)
