"""What a model needs back when a label comes late."""

from typing import Any, NamedTuple


class Receipt(NamedTuple):
    """What a model said about a case, for the layers that steer by their own answers.

    Such a layer has `receipt_one(x)`. The caller keeps the receipt with the case, and hands it back
    as `learn_one(x, y, receipt=receipt)`. Each layer reads only its own field, so a receipt still
    serves after a wrapper has been put on or taken off. All fields are plain data.

    Attributes
    ----------
    forecast
        What the members of an `Adaptive` predicted.
    flag
        The probability that a `Threshold` saw, and whether it ruled the case out.
    verdicts
        How each `Abstain` judged the case, the outermost first.
    """

    forecast: Any = None
    flag: Any = None
    verdicts: tuple[Any, ...] = ()
