"""The methods that classifiers and regressors share."""

from collections.abc import Hashable
from typing import Any

from online_poss._jit import Floats
from online_poss.base.guard import locked
from online_poss.base.persistent import Persistent
from online_poss.features.frames import Frame
from online_poss.features.schema import Schema
from online_poss.features.values import Event, read_weight


class Learner(Persistent):
    """An estimator that learns from events.

    An update that is a single step, such as one call of a kernel, cannot be cut. Any other belongs
    in `_changing`.
    """

    _schema: Schema = None  # type: ignore[assignment]  # stays so if the model has none

    def learn_one(self, x: Event, y: Any, *, w: float = 1.0) -> None:
        """Learn that event `x` has the outcome `y`, with the evidence of `w` such events."""
        w = read_weight(w)
        with self._lock:
            if self._torn:
                raise self._refusal()
            try:
                self._learn(x, y, w)
            except KeyboardInterrupt:
                if not self._torn:
                    self._catch_up()
                raise

    @locked
    def learn_many(self, X: Any, y: Any, *, w: Any = 1.0) -> None:
        """Learn each row of a frame or array. One bad row refuses them all.

        Ctrl-C stops it between two rows.
        """
        frame, targets, weights = Frame(X).examples(y, w)
        self._check_frame(frame, targets)
        for start, chunk in frame.chunks():
            block = slice(start, start + len(chunk))
            with self._changing():
                self._learn_frame(chunk, targets[block], weights[block])

    def unfamiliar_one(self, x: Event) -> dict[Hashable, str]:
        """Return the features of an event that are unlike what was learned, each with the reason.

        A number may be out of range, a category or a name new, or a value missing that has nearly
        always been there. For an ordinary event it is empty.
        """
        with self._lock:
            if self._torn:
                raise self._refusal()
            return self._unfamiliar(x)

    def _learn(self, x: Event, y: Any, w: float) -> None:
        """Learn an event of a checked weight. At a weight of 0, only check it."""
        raise NotImplementedError

    def _catch_up(self) -> None:
        """After an interrupt, do any work that the update's kernel has left for Python."""

    def _unfamiliar(self, x: Event) -> dict[Hashable, str]:
        return self._schema.unfamiliar(x) if self._schema else {}

    def _check_frame(self, frame: Frame, targets: list[Any]) -> None:
        """Raise what learning these rows would raise, and change nothing."""
        if self._schema:
            frame.check(self._schema)

    def _learn_frame(self, frame: Frame, targets: list[Any], weights: Floats) -> None:
        for x, y, w in zip(frame.events(), targets, weights.tolist(), strict=True):
            self.learn_one(x, y, w=w)


def schema_of(model: Any) -> Schema | None:
    """Return the features that a model has met, for reading only; None if it has no schema."""
    return getattr(model, "_schema", None) or None


def check_frame(model: Learner, frame: Frame, targets: list[Any]) -> None:
    """Raise what learning these rows would raise, and change nothing."""
    with model._lock:
        model._check_frame(frame, targets)
