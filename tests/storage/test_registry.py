"""One registry serves saved files and the command's --model."""

from pathlib import Path

import pytest

from online_poss import Coin, SparseLogisticRegression, load, save
from online_poss.storage import registry


@pytest.fixture
def restored():
    """Take the classes that a test defines out of the registry again."""
    tables = [(table, dict(table)) for table in (registry.CLASSES, registry.MODEL_NAMES)]
    yield
    for table, before in tables:
        table.clear()
        table.update(before)


def test_the_command_runs_the_sparse_model(command):
    Path("rows.csv").write_text("word,spam\n" + "prize,yes\nlunch,no\n" * 20)
    rows = command("run rows.csv --target spam --model sparse --state model.poss").rows
    assert [row["prediction"] for row in rows[-2:]] == ["yes", "no"]
    assert type(load("model.poss")) is SparseLogisticRegression


@pytest.mark.usefixtures("restored")
def test_a_named_class_of_a_users_is_saved_and_must_be_imported_before_loading(tmp_path):
    class Die(Coin, model_name="die"):
        pass

    save(Die(prior=2), tmp_path / "die")
    assert (type(again := load(tmp_path / "die")), again.prior) == (Die, 2)
    del registry.CLASSES["Die"]
    with pytest.raises(ValueError, match="if the class is your own, import it first"):
        load(tmp_path / "die")


@pytest.mark.parametrize(("name", "model_name"), [("Coin", "mine"), ("Mine", "coin")])
def test_a_name_that_is_taken_is_refused(name, model_name):
    with pytest.raises(ValueError, match=r"counting\.coin\.Coin has one of them already"):
        type(Coin)(name, (Coin,), {"__module__": __name__}, model_name=model_name)
    assert registry.CLASSES["Coin"] is registry.MODEL_NAMES["coin"] is Coin
