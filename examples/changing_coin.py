"""A coin whose bias changes twice: a plain count lags, and Adaptive follows and says so."""

from online_poss import Adaptive, Coin, datasets, evaluate, plot

flips = [
    flip
    for seed, p in enumerate([0.85, 0.2, 0.6])
    for flip in datasets.CoinFlips(p=p, n_samples=1000, seed=seed)
]
print("Plain:   ", evaluate.prequential(flips, Coin()).finish())

coin = Adaptive(Coin())
run = evaluate.prequential(flips, coin)
upper, _ = plot.weights(run, coin, window=10)
upper.figure.savefig("changing_coin.png")
print("Adaptive:", run)
print("The leader is now", coin.members[0])

plot.crossing(7, 3).figure.savefig("crossing.png")
