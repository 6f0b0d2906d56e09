"""CapyMOA's ensembles as optional peers. They need Java, and `pip install capymoa`."""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks._common import Stream

_CLASSES = {"MOA ARF": "AdaptiveRandomForestClassifier", "MOA SRP": "StreamingRandomPatches"}


def moa_peers() -> dict[str, Callable[[Stream], Any]]:
    """A maker of each peer for a stream; none if CapyMOA is not installed."""
    if importlib.util.find_spec("capymoa") is None:
        return {}
    return {name: functools.partial(Moa, kind) for name, kind in _CLASSES.items()}


class Moa:
    """An ensemble of ten trees behind River's methods. It is told the features and classes."""

    def __init__(self, kind: str, stream: Stream) -> None:
        from capymoa import classifier
        from capymoa.stream import Schema

        self._names = list(dict.fromkeys(name for x, _ in stream for name in x))
        self._labels = list(dict.fromkeys(y for _, y in stream))
        self._schema = Schema.from_custom(
            features=[*map(str, self._names), "the label"],
            target="the label",
            categories={"the label": list(map(str, self._labels))},
        )
        self._model = getattr(classifier, kind)(self._schema, random_seed=1, ensemble_size=10)

    def learn_one(self, x: dict[Any, float], y: Any) -> None:
        self._model.train(self._instance(x, self._labels.index(y)))

    def predict_proba_one(self, x: dict[Any, float]) -> dict[Any, float]:
        shares = self._model.predict_proba(self._instance(x, 0))
        return {} if shares is None else dict(zip(self._labels, shares.tolist(), strict=False))

    def predict_one(self, x: dict[Any, float]) -> Any:
        shares = self.predict_proba_one(x)
        return max(shares, key=shares.__getitem__, default=None)

    def _instance(self, x: dict[Any, float], label: int) -> Any:
        from capymoa.core import LabeledInstance

        values = np.array([x.get(name, np.nan) for name in self._names], dtype=float)
        return LabeledInstance.from_array(self._schema, values, label)
