"""Binding kernels, and their cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest

import online_poss
from online_poss._jit import Bound, Floats, bind


class Arrays(NamedTuple):
    matrix: np.ndarray
    totals: np.ndarray


@numba.njit
def add_row(bound: Bound[Arrays], place: int, row: Floats, scale: float) -> float:
    for j, value in enumerate(row):
        bound.arrays.matrix[place, j] += scale * value
        bound.arrays.totals[place] += value
    return bound.arrays.totals[place]


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_a_bound_kernel_works_on_the_callers_arrays_whatever_their_type(kind):
    arrays = Arrays(np.zeros((2, 3), kind), np.zeros(2))
    call = bind(add_row, arrays)
    assert call(1, np.arange(3.0).tobytes(), 2) == 3
    assert arrays.matrix.tolist() == [[0, 0, 0], [0, 2, 4]]
    with pytest.raises(TypeError):
        call(1, "text", 2)


def test_a_bound_kernel_keeps_its_arrays_alive_and_follows_their_strides():
    whole = np.zeros((4, 3))
    call = bind(add_row, Arrays(whole[::2, ::-1], np.full(2, 10.0)))
    np.ones(2)  # which would take the place of the totals, had they been freed
    assert call(1, np.arange(3.0).tobytes(), 1) == 13
    assert whole.tolist() == [[0, 0, 0], [0, 0, 0], [2, 1, 0], [0, 0, 0]]


def test_an_upgrade_over_an_old_cache_runs_the_new_code(tmp_path):
    package = tmp_path / "online_poss"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(online_poss.__file__).parent, package, ignore=ignored)
    code = (
        "from online_poss.possibility.counts import count_parts as f;"
        "print(f(1.0, 0.0, 0.5)[2], sum(f.stats.cache_hits.values()))"
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA")}

    def run():
        line = [sys.executable, "-c", code]
        return subprocess.check_output(line, cwd=tmp_path, env=env, text=True).split()

    assert [run(), run()] == [["0.0", "0"], ["0.0", "1"]]
    files = len(list(package.rglob("*.nb[ic]")))
    called = package / "possibility" / "quadruple.py"
    called.write_text(called.read_text("utf-8").replace("1.0 - max(", "42.0 - max("), "utf-8")
    assert run() == ["41.0", "0"]
    assert len(list(package.rglob("*.nb[ic]"))) == files


def test_a_kernels_own_copy_of_a_helper_is_not_called_by_another(tmp_path):
    code = """
from online_poss import Coin, PiTreeClassifier
for model in PiTreeClassifier(), Coin():
    model.learn_one({"a": 1}, True)
    print(round(model.predict_quadruple_one({"a": 1}).positive, 3))
"""
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", code], env=env).split() == [b"0.667"] * 2


def test_the_models_run_with_the_jit_off_and_give_the_same_answers():
    code = """
from online_poss import *
from tests.streams import patients, taught
stream = patients(90)
models = Coin(), TableClassifier(), LogisticRegression(), SparseLogisticRegression()
for model in (*models, PiTreeClassifier(), PiForestClassifier(n_models=2, seed=0)):
    taught(model, stream)
    for x in stream[0][0], {}, {"age": 9999, "ward": "new"}:
        cut = model.predict_interval_one(x)
        print(*model.predict_quadruple_one(x, threshold=0.2), cut.lower, cut.upper)
        print(model.predict_proba_one(x)[True], int(model.predict_one(x)))
tree = taught(PiTreeRegressor(), [(x, x["age"] + y) for x, y in stream])
for x in stream[0][0], {}:
    print(*tree.predict_quadruple_one(x, 60), min(tree.predict_possibility_one(x).epistemic, 1e9))
"""
    found = [
        subprocess.check_output(
            [sys.executable, "-c", code],
            cwd=Path(online_poss.__file__).parents[1],
            env=os.environ | {"NUMBA_DISABLE_JIT": switch},
        ).split()
        for switch in "01"
    ]
    compiled, plain = np.array(found, dtype=float)
    assert plain == pytest.approx(compiled, abs=1e-6)
