"""When input is too wide for an exact logistic model."""

from online_poss.features import ranges
from online_poss.features.schema import Schema

_SLOW = 1000  # so many columns cost a millisecond an event, and the cost grows with their square
_MANY = 128  # so many features, of which an event has few, look like words
_FEW = 0.2


def too_wide(schema: Schema, models: int = 1) -> str | None:
    """Return why so many logistic models would be slow on this input, or else None."""
    sizes = [len(f.recurring if f.is_identifier else f.categories) for f in schema.nominal]
    # The widest nominal feature is absorbed, and costs little.
    columns = len(schema.features) - len(sizes) + sum(sizes) - max(sizes, default=0)
    if models * columns**2 > _SLOW**2:
        return f"the input needs {columns:,} columns, and an event's cost grows with their square"
    if len(schema.features) >= _MANY:
        seen = schema.ranges.table[0]
        if seen[:, ranges.PRESENT].sum() < _FEW * len(seen) * seen[:, ranges.TOTAL].max():
            return (
                f"the input has {len(seen):,} features so far, and an event has few of them; each "
                "absent one counts as missing, and an event's cost grows with their number squared"
            )
    return None
