"""Synthetic, seeded data sets that work wherever River's do."""

import itertools
import math
import random
from collections.abc import Iterator
from typing import Any

from river.datasets import base

from online_poss._options import check_integer, check_number

__all__ = ["ChestPain", "CoinFlips", "Ward"]

# Finding: (odds ratio, prevalence among the younger, among the older). The ratios are those of
# Bösner et al. (Br J Gen Pract 2010), except the one for age. That and the prevalences are assumed.
_FINDINGS = {
    "older": (3.3, 0.0, 1.0),
    "vascular_disease": (5.13, 0.08, 0.42),
    "worse_on_exercise": (4.27, 0.20, 0.38),
    "not_reproducible_by_palpation": (3.7, 0.40, 0.60),
    "assumes_cardiac_cause": (3.2, 0.45, 0.62),
}
_OLDER = 0.42
_INTERCEPT = -5.590  # gives the study's 11.3% of disease

# Sign: (its usual value, its spread among patients, its change for each unit of illness, the log
# odds for each of its units, and the chance that it is measured in an hour). All are assumed.
_SIGNS = {
    "pulse": (82.0, 8.0, 9.0, 0.04, 1.0),
    "breathing": (18.0, 2.0, 2.5, 0.12, 0.9),
    "pressure": (122.0, 10.0, -9.0, -0.025, 0.9),
    "temperature": (37.1, 0.3, 0.3, 0.2, 0.25),
    "lactate": (1.9, 0.4, 0.4, 0.6, 0.1),
}
_WARD_INTERCEPT, _PER_YEAR = -2.4, 0.025


class CoinFlips(base.SyntheticDataset):
    """Synthetic flips of a coin: `x` is empty, and `y` is True for heads.

    Parameters
    ----------
    p
        The probability of heads.
    n_samples
        How many flips; None for an endless stream.
    seed
        With a seed, every pass gives the same flips.

    Examples
    --------
    >>> sum(y for _, y in CoinFlips(p=0.7, seed=1).take(1000))
    674
    """

    def __init__(
        self, *, p: float = 0.5, n_samples: int | None = None, seed: int | None = None
    ) -> None:
        check_number("p", p, "[0, 1]")
        _check_stream(n_samples, seed)
        super().__init__(task=base.BINARY_CLF, n_features=0, n_samples=n_samples, n_classes=2)
        self.p = p
        self.seed = seed

    def __iter__(self) -> Iterator[tuple[dict[str, Any], bool]]:
        for rng in _draws(self.n_samples, self.seed):
            yield {}, rng.random() < self.p


class ChestPain(base.SyntheticDataset):
    """Synthetic primary-care patients with chest pain: five findings, and coronary heart disease.

    A logistic model stands in for the study of Senge et al. (2014), whose data are not public. It
    has that study's 11.3% of disease and an AUC near 0.87. Four odds ratios are published; that of
    `older` (a woman of 65 or more, or a man of 55 or more) and all prevalences are assumed.

    Parameters
    ----------
    n_samples
        How many patients; None for an endless stream.
    seed
        With a seed, every pass gives the same patients.

    Examples
    --------
    >>> sum(y for _, y in ChestPain(seed=1))
    139
    """

    def __init__(self, *, n_samples: int | None = 1199, seed: int | None = None) -> None:
        _check_stream(n_samples, seed)
        super().__init__(
            task=base.BINARY_CLF, n_features=len(_FINDINGS), n_samples=n_samples, n_classes=2
        )
        self.seed = seed

    def __iter__(self) -> Iterator[tuple[dict[str, bool], bool]]:
        for rng in _draws(self.n_samples, self.seed):
            older = rng.random() < _OLDER
            x = {name: rng.random() < shares[older] for name, (_, *shares) in _FINDINGS.items()}
            yield x, rng.random() < self.probability(x)

    @staticmethod
    def probability(x: dict[str, bool]) -> float:
        """Return the true probability of disease for a patient with these findings."""
        logit = _INTERCEPT + sum(math.log(_FINDINGS[name][0]) for name in _FINDINGS if x[name])
        return 1 / (1 + math.exp(-logit))


class Ward(base.SyntheticDataset):
    """A synthetic hospital ward: hourly rows about its patients, and how each stay ends.

    `x` has the keys "patient" and "hour", and what was measured then. A stay's first row has age
    and sex as well, and temperature and lactate are measured only now and then. `y` is None, except
    on the stay's closing row, which has no measurement: there it is True if the patient was moved
    to intensive care. All numbers are assumed, and describe no real patients.

    The outcome is drawn from `probability` of the stay's last values, so the true risk at its last
    row is known. Some patients get worse along the way, which their measurements show.

    Parameters
    ----------
    n_stays
        How many stays; None for an endless stream.
    beds
        How many stays go on at once. With 1, each stay's rows come together.
    seed
        With a seed, every pass gives the same rows.

    Examples
    --------
    >>> x, y = next(iter(Ward(seed=1)))
    >>> x["patient"], x["hour"], y
    ('P00001', 0, None)
    """

    def __init__(
        self, *, n_stays: int | None = 500, beds: int = 20, seed: int | None = None
    ) -> None:
        check_integer("n_stays", n_stays, 0, optional=True)
        check_integer("beds", beds, 1)
        _check_stream(None, seed)
        super().__init__(task=base.BINARY_CLF, n_features=len(_SIGNS) + 4, n_classes=2)
        self.n_stays = n_stays
        self.beds = beds
        self.seed = seed

    def __iter__(self) -> Iterator[tuple[dict[str, Any], bool | None]]:
        waiting = (self._stay(rng) for rng in _draws(self.n_stays, self.seed))
        admitted, stays = enumerate(waiting, 1), dict[int, Any]()
        for hour in itertools.count():
            stays.update(itertools.islice(admitted, self.beds - len(stays)))
            if not stays:
                return
            for number, stay in list(stays.items()):
                x, y = next(stay)
                yield {"patient": f"P{number:05}", "hour": hour, **x}, y
                if y is not None:
                    del stays[number]

    @staticmethod
    def probability(chart: dict[str, Any]) -> float:
        """Return the true risk of a stay that ends with these last values."""
        logit = _WARD_INTERCEPT + _PER_YEAR * (chart["age"] - 65)
        for name, (usual, _, _, slope, _) in _SIGNS.items():
            logit += slope * (chart[name] - usual)
        return 1 / (1 + math.exp(-logit))

    def _stay(self, rng: random.Random) -> Iterator[tuple[dict[str, Any], bool | None]]:
        x: dict[str, Any] = {"age": rng.randint(35, 95), "sex": rng.choice(["female", "male"])}
        own = {name: rng.gauss(usual, spread) for name, (usual, spread, *_) in _SIGNS.items()}
        illness, course, last = rng.gauss(0, 0.7), rng.gauss(0, 0.04), dict[str, Any]()
        for hour in range(rng.randint(8, 40)):
            for name, (_, spread, when_ill, _, chance) in _SIGNS.items():
                if not hour or rng.random() < chance:
                    value = own[name] + when_ill * (illness + course * hour)
                    x[name] = round(max(rng.gauss(value, spread / 2), 0.3), 1)
            last |= x
            yield x, None
            x = {}
        yield {}, rng.random() < self.probability(last)


def _check_stream(n_samples: int | None, seed: int | None) -> None:
    check_integer("n_samples", n_samples, 0, optional=True)
    check_integer("seed", seed, 0, optional=True)


def _draws(n_samples: int | None, seed: int | None) -> Iterator[random.Random]:
    """Return the same seeded generator once for each event."""
    rng = random.Random(None if seed is None else int(seed))
    return itertools.repeat(rng) if n_samples is None else itertools.repeat(rng, n_samples)
