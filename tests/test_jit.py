"""Direct calls into kernels."""

import sys
from typing import NamedTuple

import numba
import numpy as np

from online_poss import Quadruple
from online_poss._jit import direct


class Arrays(NamedTuple):
    matrix: np.ndarray
    records: np.ndarray


@numba.njit
def add_row(arrays: Arrays, place: int, values: np.ndarray, scale: float):
    for j in range(len(values)):
        arrays.matrix[place, j] += scale * values[j]
    arrays.records[place].total += values.sum()
    return float(len(values)), float(len(arrays.records)), float(arrays.matrix.size), scale


def arrays(rows, columns):
    return Arrays(np.zeros((rows, columns)), np.zeros(rows, [("flag", "i4"), ("total", "f8")]))


def test_a_kernel_works_on_the_callers_own_arrays_of_any_size():
    call = direct(add_row)
    for rows, columns, scale in (2, 3, 1), (5, 7, 0.5), (3, 0, 2.0):
        held, values = arrays(rows, columns), np.arange(1.0, columns + 1)
        assert call(held, 1, values.tobytes(), scale) == (columns, rows, rows * columns, scale)
        np.testing.assert_equal(held.matrix, np.outer(np.arange(rows) == 1, scale * values))
        assert held.records["total"].tolist() == [0, values.sum(), *[0] * (rows - 2)]


def test_a_named_result_is_like_one_made_in_python_and_leaks_nothing():
    call, held, values = direct(add_row, Quadruple), arrays(2, 1), np.ones(1).tobytes()
    result = call(held, 0, values, 0.25)
    assert type(result) is Quadruple
    assert {result} == {Quadruple(1.0, 2.0, 2.0, 0.25)}
    watched = [held, *held, values, Quadruple]
    counts, blocks = [*map(sys.getrefcount, watched)], sys.getallocatedblocks()
    for _ in range(10_000):
        call(held, 0, values, 0.25)
    assert [*map(sys.getrefcount, watched)] == counts
    assert sys.getallocatedblocks() - blocks < 1_000
