"""States that were written in format 1 go on as if they had never stopped."""

import shutil
from pathlib import Path

import pytest

from online_poss import load
from online_poss.storage.container import dumps, loads
from tests.io.make_format_1 import patients

FOLDER = Path(__file__).with_name("format_1")
MODELS = Path(__file__).parents[1] / "storage" / "format_1"


@pytest.mark.parametrize("name", ["mid_file", "loose_end", "journal"])
@pytest.mark.parametrize("source", ["in.csv", "-"])
def test_a_state_goes_on_to_the_unbroken_output(command, name, source):
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)
    data = "".join(patients()).encode("cp1252")
    Path("in.csv").write_bytes(data)
    result = command(f"run {source} --state {name}.poss --output {name}.csv", pipe=data)
    assert Path(f"{name}.csv").read_bytes() == Path("unbroken.csv").read_bytes()
    assert "events: 20\nscored: 17\nfeatures: 2\n" in result.err
    assert Path(f"{name}.poss").read_bytes().startswith(b"online_poss format 3\n")


def test_a_loose_end_that_was_learned_for_good_is_not_learned_again(command):
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)
    lines = patients()[:20]
    Path("in.csv").write_text("".join(lines)[:-1] + " \n", "cp1252")
    result = command("run in.csv --state loose_end.poss")
    assert "line 20: this line has grown since it was used for good" in result.err
    assert not result.rows


def test_a_state_that_lacks_any_field_is_refused(command):
    Path("in.csv").write_text("x,y\n1,no\n2,yes")
    command("run in.csv --target y --model table --state s --output out")
    content = loads(Path("s").read_bytes(), "s")
    parts = [content[key][0] for key in ("inputs", "outputs", "provisional")]
    for part in [content, content["columns"], *parts]:
        for key in part.keys() - {"stream"}:
            value = part.pop(key)
            Path("s").write_bytes(dumps(content))
            with pytest.raises(ValueError, match=f"lacks the field '{key}'"):
                load("s")
            part[key] = value


@pytest.mark.parametrize(
    ("name", "switches"),
    [
        ("stream", "--option extrapolate=false"),
        ("pairwise", "--option extrapolate=false"),
        ("tree", "--option extrapolate=false --option softness=1"),
    ],
)
def test_an_old_model_is_told_of_once_and_can_be_switched(command, name, switches):
    for path in MODELS.glob(f"{name}.poss*"):
        shutil.copy(path, path.name.replace(f"{name}.poss", "s"))

    def run(flags=""):
        return command(f"run - --target ill --state s {flags}", pipe="age,ward,ill\n9999,north,\n")

    first, second, switched, later = run(), run(), run(switches), run()
    assert f"give {switches} once" in first.err
    assert "earlier version" not in second.err + switched.err
    assert float(second.rows[0]["epistemic"]) < 0.9 < float(switched.rows[0]["epistemic"])
    assert later.rows[0]["epistemic"] == switched.rows[0]["epistemic"]
