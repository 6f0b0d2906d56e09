"""The report."""

import html.parser
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from online_poss import (
    Abstain,
    AdditiveLogisticRegression,
    Coin,
    LogisticRegression,
    PiTreeRegressor,
    TableClassifier,
    datasets,
)
from online_poss.io.checkpoint.state import State
from online_poss.report import write_report
from online_poss.stream import LiveStream

HOSTILE = "<img src=x onerror=document.body.remove()>"


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += "".join(f"{word} " for word in data.split())


@pytest.fixture
def report(tmp_path):
    def page(stream, rows):
        for row in rows:
            stream.process(row)
        write_report(State.start(stream), tmp_path / "r.html")
        return Page(Path(tmp_path, "r.html").read_text())

    return page


@pytest.fixture
def hostile(report):
    """Synthetic cases with markup in every text. Near the end, one column changes its unit."""
    rng, rows = random.Random(0), []
    for i in range(600):
        x = rng.gauss(10, 1)
        y = HOSTILE if rng.gauss(x, 1) > 11 else "</table><script>"
        site = rng.choice([HOSTILE, "b"])
        rows.append(
            {"id": f"{HOSTILE}{i}", f"{HOSTILE}x": x * (1 + (i >= 550)), "<s>": site, "y": y}
        )
    model = Abstain(LogisticRegression())
    stream = LiveStream(model, target="y", id="id", positive=HOSTILE, group="<s>")
    return report(stream, rows)


def test_it_is_self_contained_and_shows_text_as_text(hostile):
    assert not {"script", "img", "link", "s"} & set(hostile.tags)
    assert not {"src", "href", "onerror"} & hostile.attributes
    assert hostile.tags.count("figure") == 6
    for text in ["By <s>", f"600 '{HOSTILE}x' has shifted", f"551 {HOSTILE}550", "is far above"]:
        assert text in hostile.text


def test_a_model_that_finds_no_positive_is_shown_up_first(report):
    rows = ({"y": "positive" if i % 20 == 19 else "negative"} for i in range(400))
    text = report(LiveStream(Coin(), target="y"), rows).text
    assert "20 cases that turned out 'positive': it found 0 and missed 20" in text
    assert "right 95.0% of the time. Always giving the commonest answer would have been" in text
    assert text.index("missed 20") < text.index("95.0%")


@pytest.mark.parametrize("count", [0, 1, 2, 70])
@pytest.mark.parametrize(
    ("model", "label"),
    [
        (LogisticRegression, lambda i: None),
        (LogisticRegression, lambda i: False),
        (LogisticRegression, lambda i: True),
        (TableClassifier, lambda i: f"class {i % 20}"),
        (PiTreeRegressor, lambda i: 5.0),
        (PiTreeRegressor, lambda i: i % 7),
    ],
)
def test_any_stream_has_a_page_without_undefined_numbers(report, tmp_path, model, label, count):
    rows = ({"x": i % 3, "y": label(i)} for i in range(count))
    assert f"{count} case" in report(LiveStream(model(), target="y", group="x"), rows).text
    words = set(re.findall(r"[a-z]+", (tmp_path / "r.html").read_text()))
    assert not words & {"nan", "inf"}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_a_browser_shows_it(hostile, tmp_path):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--dump-dom"]
    flags += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    line = ["chromium", *flags, f"--user-data-dir={tmp_path}/profile", f"file://{tmp_path}/r.html"]
    page = Page(subprocess.run(line, capture_output=True, text=True, timeout=120).stdout)
    assert [tag for tag in page.tags if tag != "tbody"] == hostile.tags
    assert HOSTILE in page.text


def test_odds_ratios_are_about_the_positive_class(report):
    counts = {("a", "ill"): 100, ("a", "well"): 200, ("b", "ill"): 120, ("b", "well"): 60}
    rows = [{"ward": ward, "y": y} for (ward, y), count in counts.items() for _ in range(count)]
    text = report(LiveStream(LogisticRegression(l2=0), target="y", positive="ill"), rows).text
    assert "the odds of 'ill' change" in text
    assert "ward: b, against a 4 2.71 to 5.95" in text


def test_patients_get_their_own_scores_and_a_few_stays_are_drawn(report):
    stream = LiveStream(LogisticRegression(), target="y", patient="patient", time="hour")
    ward = datasets.Ward(n_stays=120, seed=0)
    page = report(stream, (x | {"patient": HOSTILE + x["patient"], "y": y} for x, y in ward))
    figures = stream.summary()
    assert "120 stays had a known outcome, and 0 had not ended" in page.text
    assert f"a weight of 1/{figures['design effect']:.1f}" in page.text
    assert f"AUC at a stay's last answer {figures['stays']['auc']:.3f}" in page.text
    assert f"events warned of {figures['stays']['warned']:.1%}" in page.text
    assert "For each patient-day" in page.text
    assert page.text.count(f"Patient {HOSTILE}P0") == page.tags.count("polygon") >= 3
    assert "img" not in page.tags


@pytest.mark.parametrize("count", [0, 3, 200])
@pytest.mark.parametrize("model", [TableClassifier, PiTreeRegressor])
def test_any_ward_has_a_page(report, model, count):
    rows = ({"who": i // 4, "x": i % 3, "y": i // 4 % 2} for i in range(count))
    assert "Patient by patient" in report(LiveStream(model(), target="y", patient="who"), rows).text


def test_an_export_read_without_its_patients_is_warned_of_before_the_scores(report):
    rng = random.Random(0)
    outcomes = [rng.random() < 0.3 for _ in range(60)]
    rows = ({"stay": f"S{i // 20}", "y": outcomes[i // 20]} for i in range(1200))
    text = report(LiveStream(Coin(), target="y"), rows).text
    assert text.index("--patient") < text.index("How well it has done")
    assert "Repeating the last label would have been right 9" in text


@pytest.mark.parametrize(
    ("labels", "positive", "is_guess"),
    [(("a", "b"), None, True), (("a", "b"), "a", False), (("yes", "no"), None, False)],
)
def test_a_guessed_finding_is_called_a_guess(report, labels, positive, is_guess):
    rows = ({"y": labels[i % 5 == 0]} for i in range(50))
    text = report(LiveStream(Coin(), target="y", positive=positive), rows).text
    top = text[: text.index("How well it has done")]
    assert ("take 'b' as the finding to look for. That is a guess" in top) == is_guess
    assert ("guess" in top) == is_guess


def sodium_rows():
    """Synthetic cases whose risk is high at both ends."""
    rng = random.Random(0)
    for sodium in (rng.uniform(125, 155) for _ in range(1500)):
        yield {
            "sodium": sodium,
            "flag": rng.random() < 0.5,
            "y": 20 * rng.random() < abs(sodium - 140),
        }


def test_the_additive_models_curve_is_drawn_as_a_u(report, tmp_path):
    text = report(LiveStream(AdditiveLogisticRegression(), target="y"), sodium_rows()).text
    assert text.count("Against the median") == 1
    figure = (tmp_path / "r.html").read_text().partition("<h3>sodium</h3>")[2]
    points = re.findall(r'class="line0" points="([^"]*)"', figure)[1]  # after the legend's
    depths = [float(point.split(",")[1]) for point in points.split()]
    assert max(depths[0], depths[-1]) < depths[len(depths) // 2] - 50


def test_a_straight_model_on_a_u_is_warned_of_before_the_scores(report):
    text = report(LiveStream(LogisticRegression(), target="y"), sodium_rows()).text
    assert text.index("The risk bends along 'sodium'") < text.index("How well it has done")
