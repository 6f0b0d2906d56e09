import random

from tests.streams import patients


def at(model, x, threshold, label=True):
    q = model.predict_quadruple_one(x, label, threshold=threshold)
    return q.positive_plausibility, q.negative_plausibility


def interval(model, x, level=0.95, label=True):
    found = model.predict_interval_one(x, label, level=level)
    return found.lower, found.upper


def clinics(size, seed=0):
    """Synthetic patients with two more nominal features, of 12 and 25 values, and gaps in one."""
    rng = random.Random(seed)
    doctors = [None, *(f"d{i}" for i in range(25))]
    return [
        (x | {"clinic": f"c{rng.randrange(6) + 6 * y}", "doctor": rng.choice(doctors)}, y ^ flip)
        for x, y in patients(size, seed)
        for flip in [rng.random() < 0.2]
    ]
