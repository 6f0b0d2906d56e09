"""The published Π-tree, written as plainly as possible and sharing no code with the package."""

import collections
import itertools
import math
import statistics


def entropy(counts, gamma):
    n, q, z = sum(counts), len(counts), statistics.NormalDist().inv_cdf(1 - gamma / 2)
    total = 0.0
    for running in itertools.accumulate(sorted(counts)):
        centre = min((running + z * z / 2) / (n + z * z), 1)
        pi = min(1, centre + z * math.sqrt(centre * (1 - centre) / (n + z * z)))
        half = running / n / 2
        total -= half * math.log(pi / 2) + (1 - half) * math.log(1 - pi / 2)
    return total / (q * math.log(q))


def gain(groups, gamma):
    """G, from the labels in each child."""
    labels = [y for group in groups for y in group]
    classes, level = set(labels), 1 - (1 - gamma) ** (1 / len(groups))
    after = sum(len(g) * entropy([g.count(c) for c in classes], level) for g in groups)
    return entropy([labels.count(c) for c in classes], gamma) - after / len(labels)


def shannon_gain(groups):
    def disorder(labels):
        return -sum(k * math.log(k / len(labels)) for k in collections.Counter(labels).values())

    return disorder([y for group in groups for y in group]) - sum(map(disorder, groups))


def tests_on(rows):
    """Each way to divide the rows, as a function from an event to its branch."""
    for name in sorted(rows[0][0]):
        values = sorted({x[name] for x, _ in rows})
        if isinstance(values[0], str):
            yield lambda x, name=name: x[name]
        else:
            for low, high in itertools.pairwise(values):
                yield lambda x, name=name, middle=low / 2 + high / 2: x[name] <= middle


class Node:
    def __init__(self, rows=(), gamma=0.05, ranking="possibilistic"):
        self.rows, self.gamma, self.ranking = list(rows), gamma, ranking
        self.test, self.children = None, {}

    def leaf(self, x):
        if self.test is None:
            return self
        return self.children.get(self.test(x), Node()).leaf(x)

    def counts(self, x):
        return collections.Counter(y for _, y in self.leaf(x).rows)

    def n_leaves(self):
        return sum(child.n_leaves() for child in self.children.values()) or 1

    def learn(self, x, y):
        if self.test is None:
            self.rows.append((x, y))
            self.split()
        else:
            self.child(x).learn(x, y)

    def fit(self):
        self.split()
        for child in self.children.values():
            child.fit()
        return self

    def child(self, x):
        return self.children.setdefault(self.test(x), Node((), self.gamma, self.ranking))

    def split(self):
        best = 0.0
        for test in tests_on(self.rows) if len({y for _, y in self.rows}) > 1 else ():
            branches = collections.defaultdict(list)
            for x, y in self.rows:
                branches[test(x)].append(y)
            groups = list(branches.values())
            if len(groups) > 1 and (score := gain(groups, self.gamma)) > 0:
                score = score if self.ranking == "possibilistic" else shannon_gain(groups)
                if score > best * (1 + 1e-10):
                    best, self.test = score, test
        for x, y in self.rows if self.test else ():
            self.child(x).rows.append((x, y))
