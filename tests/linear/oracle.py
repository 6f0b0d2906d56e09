"""A slow solver, written from the definitions, that shares no code with the package."""

import numpy as np
from scipy import linalg, optimize, special, stats


def design(events, weights):
    """Standardised rows for `events`, of which the first are learned with these weights."""
    columns = [np.ones(len(events))]
    for name in sorted({name for x in events for name in x}):
        values = [x.get(name) for x in events]
        if any(isinstance(value, str) for value in values):
            columns += [np.array([v == c for v in values]) for c in sorted(set(values) - {None})]
            continue
        numbers = np.array(values, dtype=float)
        absent = np.isnan(numbers)
        present = ~absent[: len(weights)]
        seen, w = numbers[: len(weights)][present], weights[present]
        mean = np.average(seen, weights=w)
        deviation = np.average((seen - mean) ** 2, weights=w) ** 0.5
        columns += [np.where(absent, 0, (numbers - mean) / deviation), absent]
    return np.column_stack(columns).astype(float)


def cosines(events, curves):
    """The further columns of an additive model, from the saved curve of each name."""
    columns = [np.zeros((len(events), 0))]
    for name, (knots, positions, amplitudes, centres) in curves.items():
        u = np.interp(np.array([x.get(name) for x in events], dtype=float), knots, positions)
        k = np.flatnonzero(amplitudes)[1:]
        columns.append(np.nan_to_num(amplitudes[k] * (np.cos(np.pi * np.outer(u, k)) - centres[k])))
    return np.hstack(columns)


def profile(stream, x, l2, weights=None, against=None, curves=None):
    """The best logit of x, less that of the event `against`, and its profile likelihood R."""
    weights = np.ones(len(stream)) if weights is None else np.array(weights)
    events = [event for event, _ in stream] + [x, against or x]
    rows = np.hstack([design(events, weights), cosines(events, curves or {})])
    rows, query = rows[:-2], rows[-2] - (rows[-1] if against else 0)
    signs = np.array([1.0 if y else -1.0 for _, y in stream])
    prior = np.r_[0.01 * l2, np.full(len(query) - 1, l2)]

    def lowest(offset, basis):
        """The least negative log-posterior over offset + span(basis), and where it is."""

        def loss(z):
            theta = offset + basis @ z
            margins = signs * (rows @ theta)
            value = weights @ np.logaddexp(0, -margins) + 0.5 * prior @ theta**2
            slope = prior * theta - (weights * signs * special.expit(-margins)) @ rows
            return value, slope @ basis

        def curvature(z):
            p = special.expit(rows @ (offset + basis @ z))
            return basis.T @ ((rows.T * (weights * p * (1 - p))) @ rows + np.diag(prior)) @ basis

        start = np.zeros(basis.shape[1])
        found = optimize.minimize(
            loss, start, jac=True, hess=curvature, method="trust-exact", options={"gtol": 1e-8}
        )
        return found.fun, offset + basis @ found.x

    least, best = lowest(np.zeros(len(query)), np.eye(len(query)))
    basis, centre = linalg.null_space(query[None]), best @ query

    def relative_likelihood(t):
        return np.exp(least - lowest(best + (t - centre) * query / (query @ query), basis)[0])

    return centre, relative_likelihood


def plausibilities(stream, x, l2=1.0, weights=None, threshold=0.5, curves=None):
    """π₊ and π₋: where R meets the support, on either side of the threshold."""
    centre, likelihood = profile(stream, x, l2, weights, curves=curves)
    boundary = special.logit(threshold)

    def side(sign):
        def gap(t):
            return likelihood(boundary + sign * t) - np.tanh(t / 2)

        low = max(sign * (centre - boundary), 0)
        root = optimize.brentq(gap, low, low + 40, xtol=1e-9) if gap(low) > 0 else low
        return np.tanh(root / 2)

    return side(1), side(-1)


def logit_interval(stream, x, l2=1.0, level=0.95, against=None, curves=None):
    """The logits, or log odds ratios, that the likelihood-ratio test does not reject."""
    centre, likelihood = profile(stream, x, l2, against=against, curves=curves)
    cut = np.exp(-stats.chi2(1).ppf(level) / 2)
    return [
        optimize.brentq(lambda t: likelihood(t) - cut, centre, centre + reach, xtol=1e-9)
        for reach in (-60, 60)
    ]
