"""The anomaly detector."""

import collections
import functools
import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from river import base

from online_poss._jit import bind
from online_poss._options import check_number, require
from online_poss.base.guard import locked
from online_poss.base.persistent import Persistent
from online_poss.features.frames import Frame
from online_poss.features.kinds import Nominal
from online_poss.features.notices import gathered_warnings, warn
from online_poss.features.schema import MIB, Schema, feature_names
from online_poss.features.values import MISSING, Event, read_weight, show
from online_poss.network import graph
from online_poss.possibility.discrete import GAMMA_RANGE

_ODD = 0.99  # the score above which values are named
_GROWTH = 0.2, 0.6  # the share of new weight that brings a fit, at first and when fits are dear
_DEAR = 2e4, 1e5  # values in the window, between which that share rises; each costs 0.15 µs
_LEAST_GROWTH = 10.0  # events; fewer could show no edge
_MAX_ROWS = 10_000  # which leaves 100 to tell where the oddest 1% begins
_MAX_FEATURES, _MAX_WORK = 1000, 4e8  # the latter in rows × features²; then a fit takes a second
_MAX_BINS = 32  # a table of them fits a processor's fastest cache
_ROW_BYTES = 130  # what Python needs for a row, besides its values


class PiNetwork(Persistent, base.AnomalyDetector):
    """An anomaly detector for values that are each ordinary, but do not fit together.

    It is a Bayesian network in which a feature has at most one parent. Numbers are put in bins,
    and two features are joined only if they are shown to be related. An event scores high if its
    pairs of values are much rarer than they would be by chance. The network is fitted to the last
    10,000 events, ever less often as they grow. A missing value never makes an event odd.

    Parameters
    ----------
    gamma
        The most risk that a fit to unrelated features keeps any edge.
    max_size
        The memory limit in MiB. Under it, a wide table gets fewer rows and bins.
    nominal_attributes
        Features that are nominal even though their values are numbers.

    Examples
    --------
    >>> network = PiNetwork()
    >>> for i in range(300):
    ...     network.learn_one({"sex": "FM"[i % 2], "pregnant": i % 6 == 0})
    >>> network.edges
    [('pregnant', 'sex')]
    >>> network.unfamiliar_one({"sex": "M", "pregnant": True})["sex"]
    "'M' does not fit with 'pregnant' = True"

    References
    ----------
    C. Chow and C. Liu, "Approximating discrete probability distributions with dependence trees",
    IEEE Transactions on Information Theory, 1968.
    """

    def __init__(
        self,
        *,
        gamma: float = 0.01,
        max_size: float = 100.0,
        nominal_attributes: Iterable[Hashable] | None = None,
    ) -> None:
        check_number("gamma", gamma, GAMMA_RANGE)
        check_number("max_size", max_size, "(0, inf)")
        self.gamma, self.max_size = gamma, max_size
        self.nominal_attributes = feature_names(nominal_attributes)
        self._schema = Schema(self.nominal_attributes, max_size)
        self._rows: collections.deque[tuple[bytes, float]] = collections.deque(maxlen=_MAX_ROWS)
        self._due, self._width = _LEAST_GROWTH, 0  # the weight until the next fit; the features
        self._graph = graph.Graph()

    @property
    @locked
    def edges(self) -> list[tuple[Hashable, Hashable]]:
        """The pairs of related features, each as a parent and its child. No cause is implied."""
        features = self._schema.features
        return [(features[a].name, features[b].name) for a, b in self._graph.edges.tolist()]

    @locked
    def learn_one(self, x: Event, *, w: float = 1.0) -> None:
        """Learn an event, with the evidence of `w` such events."""
        w, row = read_weight(w), self._schema.read(x, if_settled=True)
        if not w:
            self._schema.read(x)
        elif row is not None and w < self._due:
            self._keep(row, w)
        else:
            with self._changing():
                row = self._schema.learn(x, w)
                self._widen()
                self._keep(row, w)
                if self._due <= 0.0:
                    self._fit()

    @locked
    def learn_many(self, X: Any, *, w: Any = 1.0) -> None:
        """`learn_one` for each row of a frame or array. One bad row refuses them all."""
        frame, _, weights = Frame(X).examples(np.zeros(len(X)), w)
        frame.check(self._schema)
        for x, weight in zip(frame.events(), weights.tolist(), strict=True):
            self.learn_one(x, w=weight)

    @locked
    def score_one(self, x: Event) -> float:
        """Return the share of ordinary events that fit together better than this one.

        About 1% of ordinary events score above 0.99. A wildly out-of-range number scores 1.
        """
        row = self._schema.read(x)
        return 1.0 if self._schema.ranges.novelty(row) == 1.0 else self._score(row)

    @locked
    def unfamiliar_one(self, x: Event) -> dict[Hashable, str]:
        """Return the features whose values are unfamiliar, alone or together, with the reasons."""
        return self.odd_combinations_one(x) | self._schema.unfamiliar(x)

    @locked
    def odd_combinations_one(self, x: Event) -> dict[Hashable, str]:
        """Return the part of `unfamiliar_one` about values that do not fit together."""
        if self._score(row := self._schema.read(x)) <= _ODD:
            return {}
        found: dict[Hashable, str] = {}
        for i, j in graph.worst_edges(self._graph, np.frombuffer(row)):
            a, b = self._schema.features[i].name, self._schema.features[j].name
            found.setdefault(a, f"{show(x[a])} does not fit with {show(b)} = {show(x[b])}")
            found.setdefault(b, f"{show(x[b])} does not fit with {show(a)} = {show(x[a])}")
        return found

    @locked
    def draw(self) -> Any:
        """Return a `graphviz.Graph` of the features and their edges."""
        graphviz = require("graphviz", "in a clone, run pip install '.[plot]'")
        picture = graphviz.Graph(node_attr={"shape": "box", "style": "rounded"})
        for j, feature in enumerate(self._schema.features[: self._width]):
            picture.node(str(j), graphviz.escape(str(feature.name)))
        picture.edges((str(a), str(b)) for a, b in self._graph.edges)
        return picture

    @property
    def _budget(self) -> float:
        """The bytes for the rows, and as many again for the tables; names take another quarter."""
        return max(self.max_size, 1.0) * MIB / 4

    @functools.cached_property
    def _score(self) -> Callable[[bytes], float]:
        return bind(graph.score, self._graph)

    def _keep(self, row: bytes, w: float) -> None:
        self._schema.ranges.observe(row, w)
        self._rows.append((row[: 8 * self._width], w))
        self._due -= w

    def _widen(self) -> None:
        """Follow new features, for which a wide table gives up rows."""
        width = min(len(self._schema.features), _MAX_FEATURES)
        if width > self._width:
            if width == _MAX_FEATURES:
                warn(f"the network checks only the first {width:,} features")
            room = min(_MAX_ROWS, self._budget / (8 * width + _ROW_BYTES), _MAX_WORK / width**2)
            gaps = np.full(width - self._width, MISSING).tobytes()
            self._rows = collections.deque(((row + gaps, w) for row, w in self._rows), int(room))
            self._width = width

    def _fit(self) -> None:
        rows, weights = zip(*self._rows, strict=True)
        if width := self._width:
            values = np.frombuffer(b"".join(rows)).reshape(-1, width).T.copy()
            nominal = np.array([isinstance(f, Nominal) for f in self._schema.features[:width]])
            side = min(_MAX_BINS, math.isqrt(int(self._budget / 8 / width)))
            self._graph = graph.fit(values, np.array(weights), nominal, side, float(self.gamma))
        growth = float(np.interp(len(rows) * width, _DEAR, _GROWTH))
        self._due = max(growth * sum(weights), _LEAST_GROWTH)
        vars(self).pop("_score", None)

    def _export(self) -> dict[str, Any]:
        return {
            "schema": self._schema.export(),
            "rows": np.array([np.frombuffer(row) for row, _ in self._rows]),
            "weights": np.array([w for _, w in self._rows]),
            "due": self._due,
            "graph": self._graph._asdict(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._schema.restore(state["schema"])
        with gathered_warnings():  # it has been said
            self._widen()
        self._rows.extend(zip(map(bytes, state["rows"]), state["weights"].tolist(), strict=True))
        self._graph = graph.Graph(**{name: part.copy() for name, part in state["graph"].items()})
        self._due = state["due"]
