"""Receipts through River's pipelines and wrappers, for labels that come late."""

import copy
from typing import Any

from river.active.base import ActiveLearningClassifier

from online_poss.base.receipt import Receipt
from online_poss.decision.unwrap import is_pipeline, unwrap
from online_poss.features.values import Event


def receipt_of(model: Any, x: Event, *, awaited: bool = True) -> Receipt:
    """Return what to keep with a case that has just been answered, until `teach` gets its label.

    An `awaited` case also joins the backlog that `Abstain(max_error=...)` watches.
    """
    model, x = unwrap(model, x)
    return model.receipt_one(x, awaited=awaited) if hasattr(model, "receipt_one") else Receipt()


def teach(
    model: Any, x: Event, y: Any, receipt: Receipt | None = None, *, w: float = 1.0, **kwargs: Any
) -> None:
    """Call `learn_one`, with the weight and the receipt only where they matter.

    Some of River's wrappers take neither.
    """
    if not w:  # A weight of 0 only checks the case, but River's steps would learn from it.
        model, x = unwrap(model, x)
    if w != 1.0 or receipt or kwargs:
        model = _without_sampler(model)
    if w != 1.0:
        kwargs["w"] = w
    if receipt and any(receipt) and _takes_receipt(model):
        kwargs["receipt"] = receipt
    is_ours = hasattr(model, "predict_quadruple_one")  # some of River's steps change x in place
    model.learn_one(x if is_ours else copy.copy(x), y, **kwargs)


def _without_sampler(model: Any) -> Any:
    """Return a model without River's active learner, which would drop the weight and receipt."""
    if type(model).learn_one is ActiveLearningClassifier.learn_one:
        return _without_sampler(model.classifier)
    if is_pipeline(model):
        *steps, last = model.steps.values()
        if (inner := _without_sampler(last)) is not last:
            return type(model)(*steps, inner)
    return model


def _takes_receipt(model: Any) -> bool:
    """Return whether a receipt would reach a layer that reads it.

    A model selector takes none, as the model that answered may no longer be its best.
    """
    if hasattr(model, "receipt_one"):
        return True
    inside = model[-1] if is_pipeline(model) else getattr(model, "model", None)
    return inside is not None and _takes_receipt(inside)
