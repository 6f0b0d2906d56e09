"""Flip a coin, and watch ignorance turn into chance."""

from online_poss import Coin, datasets, evaluate, plot

for p in (0.5, 0.8):
    flips, later = datasets.CoinFlips(p=p, seed=1), datasets.CoinFlips(p=p, seed=2).take(1000)
    print(f"P(heads) = {p}, so aleatoric uncertainty should tend to {2 * min(p, 1 - p):.1f}")
    print(evaluate.by_sample_size(Coin(), flips, later, [0, 1, 10, 100, 10_000]), end="\n\n")

run = evaluate.prequential(datasets.CoinFlips(p=0.6, n_samples=150, seed=1), Coin())
plot.over_time(run).figure.savefig("coin_flips.png")
