"""A slow solver, written from the definitions, that shares no code with the package."""

import numpy as np
from scipy import linalg, optimize, special


def design(events, weights):
    """Standardised rows for `events`, of which the last is the query and the rest are learned."""
    columns = [np.ones(len(events))]
    for name in sorted({name for x in events for name in x}):
        values = [x.get(name) for x in events]
        if any(isinstance(value, str) for value in values):
            columns += [np.array([v == c for v in values]) for c in sorted(set(values) - {None})]
            continue
        numbers = np.array(values, dtype=float)
        absent = np.isnan(numbers)
        seen, w = numbers[:-1][~absent[:-1]], weights[~absent[:-1]]
        mean = np.average(seen, weights=w)
        deviation = np.average((seen - mean) ** 2, weights=w) ** 0.5
        columns += [np.where(absent, 0, (numbers - mean) / deviation), absent]
    return np.column_stack(columns).astype(float)


def plausibilities(stream, x, l2=1.0, weights=None):
    weights = np.ones(len(stream)) if weights is None else np.array(weights)
    rows = design([event for event, _ in stream] + [x], weights)
    rows, query, signs = rows[:-1], rows[-1], np.array([1.0 if y else -1.0 for _, y in stream])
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

    def side(q):
        basis, centre = linalg.null_space(q[None]), best @ q

        def gap(t):
            profile, _ = lowest(best + (t - centre) * q / (q @ q), basis)
            return np.exp(least - profile) - np.tanh(t / 2)

        low = max(centre, 0)
        return np.tanh(
            (optimize.brentq(gap, low, low + 40, xtol=1e-9) if gap(low) > 0 else low) / 2
        )

    return side(query), side(-query)
