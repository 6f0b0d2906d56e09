"""How a stream has gone, as lines of text."""

from collections.abc import Callable, Hashable

from online_poss.features.values import show
from online_poss.stream.answers import ALPHA, features_of, is_regressor, labels_of
from online_poss.stream.live import LiveStream

_SHARES = ("accuracy", "coverage", "interval coverage")
_ERRORS = ("mean absolute error", "root mean squared error")
_TROUBLES = {
    "repeated": "repeated ids",
    "unknown": "unknown ids",
    "dropped": "dropped at the limit",
}


def summary_lines(stream: LiveStream, spell: Callable[[Hashable], str]) -> dict[str, str]:
    """Text under headings. `spell` gives a label as the user writes it."""
    figures = stream.summary()
    lines = {"events": f"{figures['events']:,}", "scored": f"{figures['scored']:,}"}
    if features := features_of(stream.model):
        lines["features"] = f"{len(features):,}"
    lines |= {name: f"{figures[name]:.6g}" for name in _ERRORS if name in figures}
    lines |= {name: f"{figures[name]:.1%}" for name in _SHARES if name in figures}
    if is_regressor(stream.model):
        lines["interval"] = f"{1 - ALPHA:.0%}"
    elif (positive := figures["positive"]) is None:
        lines["quadruples are about"] = "each row's predicted class"
    else:
        caveat = "" if positive in labels_of(stream.model) else ", of which none was learned"
        lines["quadruples are about"] = show(spell(positive)) + caveat
    if stream.id is not None:
        lines["held"] = f"{figures['held']:,} (limit {stream.max_held:,})"
    return lines | {text: f"{figures[name]:,}" for name, text in _TROUBLES.items() if figures[name]}
