"""What is plausible to some plausible member: the largest, over members, of min(R, its own π).

The prediction follows the weighted mean of the probabilities. Where the sup–min would prefer the
other side, that preference is contested, and becomes lack of knowledge.
"""

from collections.abc import Hashable
from typing import Any

from online_poss.base.classifier import classes_of
from online_poss.base.rows import Shortcut
from online_poss.features.values import Event

Ranked = list[tuple[float, Shortcut]]  # R and the member, the leader first
Pair = tuple[float, float]

_NEGLIGIBLE = 0.02  # a member with a smaller R is not asked, which adds at most this much doubt


def plausibilities(
    members: Ranked, x: Event, label: Hashable, chance: float, threshold: float
) -> Pair:
    """Return π₊ and π₋ at a threshold, for a class whose mean probability is `chance`."""
    plus, minus = _sup_min(members, x, label, threshold)
    if threshold == 0.5:
        return _contested(plus, minus, chance - 0.5)
    if (threshold < 0.5) == (chance > 0.5):  # what is plausible at ½ is so at a laxer threshold too
        laxer = plausibilities(members, x, label, chance, 0.5)
        return (max(plus, laxer[0]), minus) if threshold < 0.5 else (plus, max(minus, laxer[1]))
    return plus, minus


def interval(members: Ranked, x: Event, label: Hashable, chance: float, level: float) -> Pair:
    """Return the span of the mean probability and of the intervals of these members."""
    cuts = [member.model.predict_interval_one(x, label, level=level) for _, member in members]
    return min(chance, *(cut.lower for cut in cuts)), max(chance, *(cut.upper for cut in cuts))


def duels(
    members: Ranked, x: Event, pairs: list[tuple[Any, Any]], chances: dict[Any, float]
) -> list[Pair]:
    """Return π₊ and π₋ for the first class of each pair against the second."""
    found = dict.fromkeys([*pairs, *((b, a) for a, b in pairs)], 0.0)
    for r, shortcut in members:
        member = shortcut.model
        if r < _NEGLIGIBLE:
            found = {pair: max(so_far, r) for pair, so_far in found.items()}
            break
        preferences, known = member.predict_preferences_one(x), classes_of(member).known
        # A class that a member has not met can beat another at most as plausibly as the rest can.
        rest = {}
        if chances.keys() - known.keys():
            rest = {y: member.predict_quadruple_one(x, y).negative_plausibility for y in known}
        for (a, b), so_far in found.items():
            q = preferences.get((a, b))
            found[a, b] = max(so_far, min(r, q.positive_plausibility if q else rest.get(b, 1.0)))
    return [_contested(found[a, b], found[b, a], chances[a] - chances[b]) for a, b in pairs]


def _sup_min(members: Ranked, x: Event, label: Hashable, threshold: float) -> Pair:
    plus = minus = 0.0
    for r, member in members:
        if r < _NEGLIGIBLE or (r <= plus and r <= minus):
            return max(plus, r), max(minus, r)
        positive, negative, _, epistemic = member.parts(x, label, threshold)
        plus = max(plus, min(r, positive + epistemic))
        minus = max(minus, min(r, negative + epistemic))
    return plus, minus


def _contested(plus: float, minus: float, lead: float) -> Pair:
    """Return both plausibilities, with no preference against the more probable side."""
    most = max(plus, minus)
    return (most if lead >= 0.0 else plus), (most if lead <= 0.0 else minus)
