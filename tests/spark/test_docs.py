"""The Python blocks of the page on Spark run as they are printed."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "spark.md"


def test_the_page_runs(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
        exec(block, names)
    assert names["scored"].count() == 1199
    assert [row.visit for row in names["good"].collect()] == ["a"]
    assert '"maybe"' in names["bad"].first().unread
    patient = dict.fromkeys(names["findings"], True)
    assert names["pooled"].predict_quadruple_one(patient).positive > 0.3
    assert names["north"].model.predict_quadruple_one(patient).epistemic < 1
