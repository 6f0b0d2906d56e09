"""States that the command wrote in format 2 go on as if they had never stopped."""

import csv
import shutil
from pathlib import Path

import pytest

from tests.io.make_format_2 import FLAGS, patients

FOLDER = Path(__file__).with_name("format_2")
ANSWERED = 81  # cases that were whole before the stop


def table(name):
    def cell(text):
        return float(text) if text[:1].isdigit() else text.lower()  # a pipe learns spellings late

    with open(name, newline="") as file:
        return [{key: cell(text) for key, text in row.items()} for row in csv.DictReader(file)]


@pytest.mark.parametrize("kind", FLAGS)
@pytest.mark.parametrize(
    ("stop", "source"),
    [("mid_file", "in.csv"), ("cut_line", "in.csv"), ("killed_pipe", "-"), ("cut_line", "-")],
)
def test_a_state_goes_on_to_the_unbroken_output(command, kind, stop, source):
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True)
    Path("in.csv").write_text(text := "".join(patients()), "utf-8")
    name = f"{kind}-{stop}"
    assert "5 (limit" in command(f"inspect {name}.poss").out
    result = command(f"run {source} --state {name}.poss --output {name}.csv", pipe=text)
    assert "events: 100\nscored: 96\n" in result.err
    assert "unknown" not in result.err
    resumed, unbroken = table(f"{name}.csv"), table(f"{kind}-unbroken.csv")
    assert resumed[:ANSWERED] == unbroken[:ANSWERED]
    assert [(row["event"], row["id"]) for row in resumed] == [(i + 1, i) for i in range(100)]
    if kind == "adaptive":  # how it mixes its members may improve, but it has to remember
        pairs = list(zip(resumed, unbroken, strict=True))[ANSWERED:]
        assert sum(abs(a["epistemic"] - b["epistemic"]) for a, b in pairs) < 0.15 * len(pairs)
    else:
        assert resumed == [pytest.approx(row, abs=1e-6) for row in unbroken]
