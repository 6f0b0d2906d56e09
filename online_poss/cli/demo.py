"""`online-poss demo`."""

from rich import box
from rich.table import Table

from online_poss.cli.messages import console
from online_poss.counting.coin import Coin
from online_poss.datasets import ChestPain, CoinFlips
from online_poss.linear.logistic import LogisticRegression
from online_poss.possibility.quadruple import Quadruple

_FLIPS = (0, 2, 10, 100, 1_000, 10_000)
_SEEN = (20, 1_199)
_PATIENTS = {"no findings": 0, "three findings": 3, "four findings": 4, "all five findings": 5}


def demo() -> None:
    """Watch ignorance turn into chance, for a coin and for chest-pain patients."""
    out = console()
    out.print("Each answer has four parts that sum to 1: preference for, preference against,")
    out.print("chance (aleatoric), and lack of knowledge (epistemic).\n")
    out.print("A fair coin: will it be heads?", style="bold")
    out.print(_coin())
    out.print("Flips remove the lack of knowledge. What is left is chance.\n")
    out.print("Synthetic chest-pain patients: is it heart disease?", style="bold")
    out.print(_patients())
    out.print("Early on, logistic regression says that it does not know. Later it prefers one")
    out.print("answer, or puts the doubt down to chance. Risk is the true probability.\n")
    out.print("On a file of your own: online-poss run FILE --target COLUMN")


def _coin() -> Table:
    table, coin, heads = _table("flips", "heads"), Coin(), 0
    for flips, (x, y) in enumerate(CoinFlips(n_samples=_FLIPS[-1] + 1, seed=1)):
        if flips in _FLIPS:
            table.add_row(f"{flips:,}", f"{heads:,}", *_parts(coin.predict_quadruple_one(x)))
        coin.learn_one(x, y)
        heads += y
    return table


def _patients() -> Table:
    table, model = _table("seen", "patient", "risk"), LogisticRegression()
    table.columns[1].justify = "left"
    for seen, (x, y) in enumerate(ChestPain(seed=1), 1):
        model.learn_one(x, y)
        if seen in _SEEN:
            for name, findings in _PATIENTS.items():
                patient = {finding: i < findings for i, finding in enumerate(x)}
                risk = f"{ChestPain.probability(patient):.1%}"
                table.add_row(
                    f"{seen:,}", name, risk, *_parts(model.predict_quadruple_one(patient))
                )
            table.add_section()
    return table


def _table(*first: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name in (*first, "for", "against", "aleatoric", "epistemic"):
        table.add_column(name, justify="right")
    return table


def _parts(quadruple: Quadruple) -> list[str]:
    return [f"{part:.2f}" for part in quadruple]
