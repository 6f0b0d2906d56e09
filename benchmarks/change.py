"""Adaptive against River's learners for changing streams, and on streams that stand still."""

import itertools
import pickle
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from river import ensemble, forest, metrics, tree
from river.datasets import synth
from river.dummy import NoChangeClassifier
from river.evaluate import progressive_val_score

from benchmarks._common import Stream, data_sets, shuffled, table, with_means
from benchmarks._drift import changing
from benchmarks._moa import moa_peers
from benchmarks._prequential import for_peers, log_loss, score
from benchmarks._streams import gaussian
from online_poss import (
    Adaptive,
    Coin,
    LogisticRegression,
    Pairwise,
    PiForestClassifier,
    datasets,
    evaluate,
)

DELAY = 100
WIDTHS = 10, 120, 1000
OURS: dict[str, Callable[[], Any]] = {
    "Adaptive": lambda: Adaptive(seed=1),
    "Π-forest": lambda: PiForestClassifier(seed=1),
}
PEERS: dict[str, Callable[[], Any]] = {
    "ARF": lambda: forest.ARFClassifier(n_models=10, seed=1),
    "SRP": lambda: ensemble.SRPClassifier(n_models=10, seed=1),
    "HAT": lambda: tree.HoeffdingAdaptiveTreeClassifier(seed=1),
    "Last label": NoChangeClassifier,
}


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    real, synthetic = data_sets(data, "streams"), changing()
    for delay in (None, DELAY):
        for streams in (real, synthetic):
            accuracy(streams, delay)
    rivers_delay(real)
    ablation(real | changing(4000))
    flip()
    still(data_sets(data, "binary", "patients", "trees"))
    speed(real)
    speed(data_sets(data, "patients"), size=2000)
    speed({f"{n} features": gaussian(2000, n) for n in WIDTHS})
    endurance()


def accuracy(streams: dict[str, Stream], delay: int | None) -> None:
    def row(name: str, stream: Stream) -> tuple[Any, ...]:
        scores = [_own_score(make(), stream, delay) for make in OURS.values()]
        plain = for_peers(stream)
        peers = [make(plain) for make in optional.values()] + [make() for make in PEERS.values()]
        scores += [score(peer, plain, delay) for peer in peers]
        return name, *(right for right, _ in scores), *(loss for _, loss in scores[:-1])

    optional = moa_peers()
    names = [*OURS, *optional, *PEERS]
    table(
        f"Accuracy in percent, and log loss, with labels {delay or 0} events late",
        ["Stream", *names, *(f"{name}, loss" for name in names[:-1])],
        with_means(itertools.starmap(row, streams.items())),
    )


def rivers_delay(streams: dict[str, Stream]) -> None:
    """River's evaluation hands back no receipts, and skips events without an answer."""

    def percent(model: Any, stream: Stream) -> float:
        return 100 * progressive_val_score(stream, model, metrics.Accuracy(), delay=DELAY).get()

    rows = (
        (
            name,
            *(percent(make(), stream) for make in OURS.values()),
            *(percent(PEERS[peer](), for_peers(stream)) for peer in ("ARF", "Last label")),
        )
        for name, stream in streams.items()
    )
    table("River's delayed evaluation", ["Stream", *OURS, "ARF", "Last label"], with_means(rows))


def ablation(streams: dict[str, Stream], size: int = 4000) -> None:
    """Take each member out of the default mix in turn."""

    def row(name: str, left_out: int | None) -> tuple[Any, ...]:
        class Reduced(Adaptive):
            def _plan(self) -> list[Any]:
                plan = enumerate(super()._plan())
                return [s._replace(model=None) if i == left_out else s for i, s in plan]

        start = time.process_time()
        right = [score(Reduced(seed=1), stream[:size])[0] for stream in streams.values()]
        return name, *right, time.process_time() - start

    members = "Forests", "Stump", "Neighbours", "Linear, all events", "Linear, fading"
    rows = [("Nothing", None), *((name, i) for i, name in enumerate(members))]
    header = ["Left out", *streams, "Seconds"]
    table(f"Accuracy on the first {size:,} events", header, itertools.starmap(row, rows))


def flip() -> None:
    def row(name: str, at: int, seed: int) -> tuple[Any, ...]:
        stream = [*synth.Sine(0, seed=seed).take(at), *synth.Sine(1, seed=seed + 1).take(500)]
        steps = list(evaluate.prequential(stream, OURS[name]()))
        before, after = steps[at - 500 : at], steps[at:]
        doubts = [statistics.fmean(s.quadruple.epistemic for s in part) for part in (before, after)]
        sure_and_wrong = sum(max(s.quadruple[:2]) > 0.8 and not s.correct for s in after)
        return name, at, seed, sure_and_wrong, *doubts, doubts[1] / doubts[0]

    table(
        "The 500 events before and after a flip of Sine",
        ["Model", "Flip at", "Seed", "Sure and wrong", "Epistemic before", "After", "Ratio"],
        itertools.starmap(row, itertools.product(OURS, (2500, 5000, 10_000), range(11, 16))),
    )


def still(streams: dict[str, Stream]) -> None:
    def row(name: str, stream: Stream) -> tuple[Any, ...]:
        model, stream = Adaptive(seed=1), shuffled(stream)
        steps = [(s.correct, model.drift_detected) for s in evaluate.prequential(stream, model)]
        right = 100 * sum(bool(correct) for correct, _ in steps) / len(steps)
        is_binary = len({y for _, y in stream}) == 2
        linear = LogisticRegression() if is_binary else Pairwise(LogisticRegression())
        rivals = [score(rival, stream)[0] for rival in (PiForestClassifier(seed=1), linear)]
        last = score(NoChangeClassifier(), stream)[0]
        return name, right, *rivals, max(rivals), last, len(steps), sum(d for _, d in steps)

    table(
        "Accuracy in percent on shuffled data",
        ["Set", "Adaptive", "Π-forest", "Logistic", "The better", "Last label", "Events", "Alarms"],
        with_means(itertools.starmap(row, streams.items())),
    )

    def doubt(seed: int) -> float:
        steps = evaluate.prequential(datasets.CoinFlips(n_samples=20_000, seed=seed), coin.clone())
        return statistics.fmean(s.quadruple.epistemic for s in steps if s.event >= 19_000)

    coin = Adaptive(Coin())
    table(
        "A fair coin's mean epistemic uncertainty over the last 1,000 of 20,000 flips",
        ["Seed", "Adaptive(Coin())"],
        with_means((seed, doubt(seed)) for seed in range(5)),
    )


def speed(streams: dict[str, Stream], size: int = 6000) -> None:
    """The models take turns of 500 events, so that a busy machine slows all alike.

    Each figure is the median of three runs, since one import or collection can spoil a short run.
    """

    def row(name: str, stream: Stream) -> tuple[Any, ...]:
        runs = [one_run(stream[:size]) for _ in range(3)]
        return name, *map(statistics.median, zip(*runs, strict=True))

    def one_run(stream: Stream) -> tuple[float, float, float]:
        spent = [0.0, 0.0, 0.0]
        peer, first, second = PEERS["ARF"](), Adaptive(seed=1), Adaptive(seed=1)
        runners = [
            (peer, peer.predict_proba_one, for_peers(stream)),
            (first, first.predict_proba_one, stream),
            (second, second.predict_quadruple_one, stream),
        ]
        for start in range(0, len(stream), 500):
            for i, (model, predict, events) in enumerate(runners):
                spent[i] += _spent(model, predict, events[start : start + 500])
        return 1e6 * spent[0] / len(stream), spent[1] / spent[0], spent[2] / spent[0]

    for classes in (2, 3):
        evaluate.prequential(gaussian(600, classes=classes), Adaptive()).finish()  # compiles
    rows = with_means(itertools.starmap(row, streams.items()))
    table("Time over ARF's", ["Stream", "ARF, µs an event", "Probabilities", "Quadruples"], rows)


def endurance(blocks: int = 4, size: int = 50_000) -> None:
    def rows() -> Iterator[tuple[Any, ...]]:
        model = Adaptive(seed=1)
        for block in range(blocks):
            stream = gaussian(size, seed=block)
            times = [_spent(model, model.predict_quadruple_one, [pair]) for pair in stream]
            saved = len(pickle.dumps(model)) / 2**20
            yield (block + 1) * size, 1e6 * statistics.fmean(times), 1e3 * max(times), saved

    table("A long stream", ["Events", "µs an event", "Slowest, ms", "State, MiB"], rows())


def _own_score(model: Any, stream: Stream, delay: int | None) -> tuple[float, float]:
    """As `score`, but through our evaluation, which hands a model's first answers back."""
    steps = evaluate.prequential(stream, model, delay=delay)
    # A step has no probabilities while only one class is known.
    results = [
        (bool(s.correct), log_loss(s.probabilities or {s.prediction: 1.0}, s.y)) for s in steps
    ]
    right, loss = map(statistics.fmean, zip(*results, strict=True))
    return 100 * right, loss


def _spent(model: Any, predict: Callable[[Any], Any], stream: Stream) -> float:
    start = time.process_time()
    for x, y in stream:
        predict(x)
        model.learn_one(x, y)
    return time.process_time() - start
