"""Plausibility over a class of models that the user supplies."""

import math
import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from online_poss._jit import Floats
from online_poss._options import check_integer, check_number


def finite_plausibilities(
    possibilities: ArrayLike, probabilities: ArrayLike
) -> tuple[float, float]:
    """Return π₊ and π₋ over a finite set of models.

    Parameters
    ----------
    possibilities
        Each model's likelihood, on any scale. For a version space: 1 if consistent, else 0.
    probabilities
        Each model's probability of the positive class.

    Examples
    --------
    Two consistent models disagree, so both classes are fully plausible:

    >>> finite_plausibilities([1, 1, 0], [1, 0, 0])
    (1.0, 1.0)
    """
    r, p = np.asarray(possibilities, dtype=float), np.asarray(probabilities, dtype=float)
    if r.ndim != 1 or r.shape != p.shape:
        raise ValueError(f"expected one value of each for a model; got {r.shape} and {p.shape}")
    if not (np.all((r >= 0) & np.isfinite(r)) and r.any()):
        raise ValueError("possibilities must be finite and not negative, with one above 0")
    if not np.all((p >= 0) & (p <= 1)):
        raise ValueError("probabilities must lie in [0, 1]")
    plus, minus = (np.minimum(r / r.max(), side).max() for side in (2 * p - 1, 1 - 2 * p))
    return max(float(plus), 0.0), max(float(minus), 0.0)


def parametric_plausibilities(
    log_likelihood: Callable[[Floats], float],
    probability: Callable[[Floats], float],
    start: ArrayLike,
    *,
    step: float = 1.0,
    seed: int | None = None,
) -> tuple[float, float]:
    """Return π₊ and π₋ over any parametric model, by CMA-ES.

    A search can fall short of the supremum if the likelihood has several peaks.

    Parameters
    ----------
    log_likelihood
        The log-likelihood, or log-posterior, of a parameter vector; `-inf` where it is not allowed.
    probability
        The probability of the positive class under a parameter vector.
    start
        The best fit, or a guess from which it is sought first.
    step
        The scale on which the parameters are uncertain.
    seed
        Makes the search repeatable.

    Examples
    --------
    >>> def log_likelihood(theta):
    ...     p = theta[0]
    ...     return 7 * math.log(p) + 3 * math.log(1 - p) if 0 < p < 1 else -math.inf
    >>> pair = parametric_plausibilities(log_likelihood, lambda theta: theta[0], [0.7], seed=1)
    >>> [round(pi, 4) for pi in pair]
    [0.6438, 0.1799]
    """
    check_number("step", step, "(0, inf)")
    check_integer("seed", seed, 0, optional=True)
    guess = np.atleast_1d(np.asarray(start, dtype=float))
    if guess.ndim != 1 or not guess.size or not math.isfinite(log_likelihood(guess)):
        raise ValueError(f"start must be a vector with a finite log-likelihood; got {start!r}")

    def height(theta: Floats) -> float:
        value = float(log_likelihood(theta))
        if not value < math.inf:
            raise ValueError(f"the log-likelihood is {value} at {theta}; use -inf where undefined")
        return value

    rng = np.random.default_rng(seed)
    best, peak = _maximise(height, guess, step, rng)
    # On the scale of a far larger step, R would underflow to a plateau that guides nobody.
    probes = rng.standard_normal((16, len(best)))
    for _ in range(100):
        if sum(height(best + step * z) > peak - 2 * len(best) - 2 for z in probes) >= 3:
            break
        step /= 2

    def plausibility(sign: float) -> float:
        def support(theta: Floats) -> float:
            log_r = height(theta) - peak
            if log_r == -math.inf:
                return log_r
            p = float(probability(theta))
            check_number(f"the probability at {theta.tolist()}", p, "[0, 1]")
            # Without its floor at 0, the favour still guides a search that is on the wrong side.
            return min(math.exp(min(log_r, 0.0)), sign * (2 * p - 1))

        return max(0.0, _maximise(support, best, step, rng)[1])

    return plausibility(1.0), plausibility(-1.0)


def _maximise(
    objective: Callable[[Floats], float], start: Floats, step: float, rng: np.random.Generator
) -> tuple[Floats, float]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about matplotlib, which only its plots need
        import cma  # slow to import, and seldom needed

    size = len(start)
    options = {
        "verbose": -9,
        "seed": math.nan,  # leave NumPy's global generator alone
        "randn": lambda *shape: rng.standard_normal(shape),
        "tolfun": 1e-9,
        "tolflatfitness": 30,
        "signals_filename": "",
    }
    # CMA-ES needs two dimensions, so a lone parameter gets an idle companion.
    search = cma.CMAEvolutionStrategy(np.resize(start, max(size, 2)), step, options)
    best, peak = start, objective(start)
    while not search.stop():
        points = search.ask()
        values = [objective(point[:size]) for point in points]
        # Forbidden points rank by their distance from the best, which leads the search back.
        penalties = 1e100 * (1 + np.linalg.norm(np.array(points)[:, :size] - best, axis=1) / step)
        search.tell(points, np.where(np.isfinite(values), np.negative(values), penalties).tolist())
        if max(values) > peak:
            best, peak = points[int(np.argmax(values))][:size].copy(), max(values)
    return best, peak
