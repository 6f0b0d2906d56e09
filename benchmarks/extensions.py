"""The neighbours, the upper density and the network, beside their peers."""

import functools
import time
import warnings
from pathlib import Path

import numpy as np
from river import anomaly, neighbors, preprocessing
from scipy import stats
from sklearn.ensemble import IsolationForest
from sklearn.model_selection import StratifiedKFold

from benchmarks._common import Stream, data_sets, one_hot, race, shuffled, table, with_means
from online_poss import LogisticRegression, PiDensity, PiKNNClassifier, PiNetwork

PEER_ROWS = 1500  # River's neighbour searches take milliseconds a row, so larger sets are cut
SHAPES = {
    "Normal": stats.Normal(),
    "Two humps": stats.Mixture([stats.Normal(mu=-3), stats.Normal(mu=3)]),
    "Skewed (log-normal)": stats.exp(stats.Normal()),
    "Heavy tails (Cauchy)": stats.make_distribution(stats.cauchy)(),
    "Rounded normal": stats.Normal(sigma=5),
}


class LocalOutlierFactor(anomaly.LocalOutlierFactor):
    """River's, with its neighbourhoods kept between scores. That is exact once learning is over."""

    def _neighborhood(self, x, cache):
        return super()._neighborhood(x, vars(self).setdefault("_kept", {}))


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    sets = data_sets(data, "trees")
    print_neighbours(sets)
    print_density()
    print_edges()
    print_swaps(sets)
    print_swaps(data_sets(data, "binary", "patients"))  # which had no part in the design
    print_cost()


def print_neighbours(sets: dict[str, Stream]) -> None:
    header = "Set", "10 folds, %", "Sure, %", "Wrong when sure, %"
    rows = ((name, *folds(shuffled(stream))) for name, stream in sets.items())
    table("PiKNNClassifier", header, with_means(rows))

    def row(name):
        stream = shuffled(sets[name])[:PEER_ROWS]
        peer = preprocessing.StandardScaler() | neighbors.KNNClassifier()
        return name, *one_pass(PiKNNClassifier(), stream), *one_pass(peer, one_hot(stream))

    header = "Set", "Ours, %", "µs", "River's, %", "µs"
    table(f"One pass over at most {PEER_ROWS} rows", header, with_means(map(row, sets)))


def folds(stream: Stream) -> list[float]:
    """The accuracy, the share of sure answers, and the share of those that are wrong."""
    found = []
    for train, test in StratifiedKFold(10).split(stream, [y for _, y in stream]):
        model = PiKNNClassifier()
        for i in train:
            model.learn_one(*stream[i])
        for x, y in (stream[i] for i in test):
            found.append((model.predict_one(x) == y, model.predict_quadruple_one(x).total <= 0.5))
    right, sure = np.transpose(found)
    return [100 * right.mean(), 100 * sure.mean(), 100 * (1 - right[sure].mean())]


def one_pass(model, stream: Stream) -> tuple[float, float]:
    right, start = 0, time.process_time()
    for x, y in stream:
        right += model.predict_one(x) == y
        model.learn_one(x, y)
    return 100 * right / len(stream), 1e6 * (time.process_time() - start) / len(stream)


def print_density() -> None:
    def row(name, size):
        shape, found, is_rounded = SHAPES[name], [], name.startswith("Rounded")
        grid = shape.icdf(np.linspace(0, 1, 4001)[1:-1])
        shortest = np.sort(np.diff(grid))[:3600].sum()
        for seed in range(40):
            density, values = PiDensity(), shape.sample(size, rng=np.random.default_rng(seed))
            for value in (values.round() if is_rounded else values).tolist():
                density.update(value)
            region = np.array(density.region(0.9))
            held = np.diff(shape.cdf(np.floor(region) + 0.5 if is_rounded else region)).sum()
            found.append((100 * held, np.diff(region).sum() / shortest, len(region)))
        held, length, parts = np.transpose(found)
        right = int((parts == 1 + (name == "Two humps")).sum())
        return name, size, held.mean(), int((held >= 90).sum()), length.mean(), length.max(), right

    header = "Data", "Values", "Holds, %", "Runs at 90%", "Length", "At most", "Runs, right parts"
    rows = (row(name, size) for name in SHAPES for size in (10, 100, 10_000))
    table("region(0.9) in 40 runs; lengths are against the shortest true region", header, rows)


def tree_of_normals(size: int, width: int, correlation: float, seed: int):
    """Events, and the edges of the random tree that they come from."""
    rng = np.random.default_rng(seed)
    values, edges = rng.normal(size=(size, width)), set()
    for child in range(1, width):
        parent = int(rng.integers(child))
        values[:, child] *= np.sqrt(1 - correlation**2)
        values[:, child] += correlation * values[:, parent]
        edges.add(frozenset((parent, child)))
    return [dict(enumerate(row)) for row in values.tolist()], edges


def taught(model, events):
    for x in events:
        model.learn_one(x)
    return model


def print_edges() -> None:
    def row(correlation, size, width):
        exact = 0
        for seed in range(100):
            events, edges = tree_of_normals(size, width, correlation, seed)
            found = set(map(frozenset, taught(PiNetwork(), events).edges))
            exact += found == (edges if correlation else set())
        return correlation, size, width, exact

    cases = (0, 200, 20), (0, 2000, 20), (0, 500, 50), (0.5, 2000, 20), (0.8, 2000, 20)
    header = "Correlation", "Events", "Features", "Runs with just the true edges"
    table("Edges in 100 runs", header, (row(*case) for case in cases))


def print_swaps(sets: dict[str, Stream]) -> None:
    header = "Set", "Network", "HalfSpaceTrees", "LocalOutlierFactor", "Isolation forest"
    header += "Network: ordinary over 0.99", "Swapped over 0.99"
    rows = ((name, *swaps(stream)) for name, stream in sets.items())
    table("Half-swapped records caught at 1% false alarms, %", header, with_means(rows))


def swaps(stream: Stream) -> list[float]:
    """Each detector's catch among held-out records, with a cut taken from ordinary ones."""
    rng, events = np.random.default_rng(0), [x for x, _ in shuffled(stream)]
    names, size, scores = list(events[0]), len(events), [[] for _ in range(4)]
    # Small sets are tested in several folds, so that at least 1,000 records, or all, are.
    for test in np.array_split(np.arange(size), 10)[: -(-10_000 // size)]:
        swapped = [
            events[i]
            | {names[j]: events[other][names[j]] for j in rng.permutation(len(names))[::2]}
            for i, other in zip(test, np.roll(test, 1), strict=True)
        ]
        raw = [*events, *swapped]
        dense = np.array([list(x.values()) for x, _ in one_hot([(x, 0) for x in raw])])
        train, asked = np.setdiff1d(np.arange(size), test), [*test, *range(size, len(raw))]
        unit = (dense - dense[train].min(0)) / (np.ptp(dense[train], axis=0) + 1e-12)
        standard = (dense - dense[train].mean(0)) / (dense[train].std(0) + 1e-12)
        half_space = anomaly.HalfSpaceTrees(window_size=min(250, len(train) // 2), seed=0)
        for found, model, rows in zip(
            scores,
            (PiNetwork(), half_space, LocalOutlierFactor()),
            (raw, *([dict(enumerate(row)) for row in t.tolist()] for t in (unit, standard))),
            strict=False,
        ):
            taught(model, (rows[i] for i in train))
            found.append(np.reshape([model.score_one(rows[i]) for i in asked], (2, -1)))
        forest = IsolationForest(random_state=0).fit(dense[train])
        scores[3].append(-forest.score_samples(dense[asked]).reshape(2, -1))
    pairs = [np.hstack(found) for found in scores]
    caught = [np.mean(odd > np.quantile(ordinary, 0.99)) for ordinary, odd in pairs]
    return [100 * float(share) for share in (*caught, *np.mean(pairs[0] > 0.99, axis=1))]


def print_cost() -> None:
    def logistic(events):
        model, start = LogisticRegression(), time.process_time()
        for x in events:
            model.predict_quadruple_one(x)
            model.learn_one(x, x[0] + 1000 * x[1] % 2 > 1)
        return 1e6 * (time.process_time() - start) / len(events)

    def network(events):
        model, start = PiNetwork(), time.process_time()
        for x in events:
            model.score_one(x)
            model.learn_one(x)
        return 1e6 * (time.process_time() - start) / len(events)

    def row(size):
        events, _ = tree_of_normals(size, 20, 0.7, 0)
        times = race({f.__name__: functools.partial(f, events) for f in (logistic, network)}, 5)
        return size, *times.values(), times["network"] / times["logistic"]

    header = "Events", "Logistic regression, µs", "Network, µs", "Ratio"
    table("An answer and an update, with 20 features", header, map(row, (2000, 30_000)))

    def wide(width, max_size):
        events, _ = tree_of_normals(1000, width, 0.8, 0)
        start, model = time.process_time(), taught(PiNetwork(max_size=max_size), events)
        took = 1e6 * (time.process_time() - start) / len(events)
        return width, max_size, model._raw_memory_usage / 2**20, len(model.edges), took

    header = "Features", "max_size", "MiB", "Edges", "µs an event"
    table("Wide tables of 1,000 rows", header, (wide(300, 2), wide(1000, 10), wide(2000, 100)))
