"""NumPy arrays, and data frames of any library that narwhals knows, read a column at a time."""

import copy
import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from types import NoneType
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from river.utils import dataframe

from online_poss._jit import Floats
from online_poss.features.kinds import Nominal, Numeric
from online_poss.features.lab import Form, fold
from online_poss.features.lab_events import LabValues, is_lab_text
from online_poss.features.notices import FeatureWarning, warn
from online_poss.features.schema import Schema
from online_poss.features.values import (
    MISSING,
    UNSEEN,
    Code,
    as_code,
    is_missing,
    is_text,
    plain,
    read_weight,
)
from online_poss.features.words import is_numeral

_CHUNK_CELLS = 2**19  # frames are encoded in pieces of about this many values


class Frame:
    """The rows of a data frame, which give the same results as their dicts would."""

    def __init__(self, X: Any) -> None:
        self._source: Any = None  # stays so for an array
        self._size: int
        self._columns: dict[Hashable, np.ndarray]
        if isinstance(X, Frame):
            self._source, self._size, self._columns = X._source, X._size, X._columns
            return
        if isinstance(X, np.ndarray):
            self._size, self._columns = len(X), _array_columns(X)
            return
        try:
            self._source = nw.from_native(X, eager_only=True)
        except TypeError:
            raise TypeError(
                f"X must be a pandas or Polars frame, or a NumPy array; got {type(X).__name__}"
            ) from None
        self._size = len(self._source)
        self._columns = {column.name: _to_array(column) for column in self._source.iter_columns()}

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, rows: slice | np.ndarray) -> "Frame":
        part = copy.copy(self)
        part._columns = {name: column[rows] for name, column in self._columns.items()}
        part._size = len(range(self._size)[rows]) if isinstance(rows, slice) else len(rows)
        return part

    def renamed(self, names: Iterable[Hashable]) -> "Frame":
        """Return the same rows with other names for their columns."""
        other = copy.copy(self)
        other._columns = dict(zip(names, self._columns.values(), strict=True))
        return other

    def events(self) -> Iterator[dict[Hashable, Any]]:
        """Return each row as a dict."""
        for _, chunk in self.chunks():
            columns = [column.tolist() for column in chunk._columns.values()]
            for values in zip(*columns, strict=True) if columns else [()] * len(chunk):
                yield dict(zip(chunk._columns, values, strict=True))

    def chunks(self) -> Iterator[tuple[int, "Frame"]]:
        """Yield pieces of bounded size, each with the position of its first row."""
        step = max(_CHUNK_CELLS // max(len(self._columns), 1), 1)
        for start in range(0, len(self), step):
            yield start, self[start : start + step]

    def examples(self, y: Any, w: Any) -> tuple["Frame", list[Any], Floats]:
        """Return the rows of positive weight, with their targets and weights."""
        targets = self._beside("y", y)
        if np.ndim(w) == 0:
            weights = np.full(len(self), read_weight(w))
        else:
            weights = np.array([read_weight(weight) for weight in self._beside("w", w)])
        if weights.all():
            return self, targets, weights
        kept = np.flatnonzero(weights)
        return self[kept], [targets[i] for i in kept], weights[kept]

    def check(self, schema: Schema) -> None:
        """Raise what learning all the rows would raise, and change nothing."""
        for name, column in self._with_numbers(schema, copy.deepcopy(schema.lab))._columns.items():
            first = next((value for value in column if not is_missing(value)), None)
            _read_column(schema.feature_for(name, first), column)

    def read(self, schema: Schema) -> Floats:
        """Return a matrix of the rows, as the schema reads them.

        A column that the schema does not know comes last, and holds `UNSEEN` where it has a value.
        """
        return self._with_numbers(schema, None)._read(schema)

    def _read(self, schema: Schema) -> Floats:
        unknown = [name for name in self._columns if name not in schema.positions]
        rows = np.full((len(self), len(schema.features) + len(unknown)), MISSING)
        for name, position in schema.positions.items():
            if name in self._columns:
                rows[:, position] = _read_column(schema.features[position], self._columns[name])
        for position, name in enumerate(unknown, len(schema.features)):
            for i, value in enumerate(self._columns[name].tolist()):
                if not is_missing(value):
                    schema.feature_for(name, value).read(value)
                    rows[i, position] = UNSEEN
        return rows

    def learn(self, schema: Schema, weights: Floats) -> Iterator[tuple[int, Floats]]:
        """Teach the schema each row, and yield the rows in blocks, each with its first position.

        The schema changes only between blocks, just as it would in the row loop. Unlike
        `schema.learn`, the rows leave out the features that are past the schema's limit.
        """
        frame, start, step = self._with_numbers(schema, schema.lab), 0, 16
        while start < len(self):
            chunk, width = frame[start : start + step], len(schema.features)
            rows = chunk._read(schema)
            surprising = chunk._surprising(schema, rows)
            done = 0
            for i in [*np.flatnonzero(surprising).tolist(), len(chunk)]:
                if i > done:
                    yield start + done, np.ascontiguousarray(rows[done:i, :width])
                done = min(i + 1, len(chunk))
                if i < len(chunk):
                    x = {name: column.item(i) for name, column in chunk._columns.items()}
                    row = np.frombuffer(schema.learn(x, weights[start + i]))
                    yield start + i, np.array([row[: len(schema.features)]], dtype=float)
                    if len(schema.features) != width:
                        break
            start += done
            step = min(8 * done + 16, _CHUNK_CELLS // (width + 1) + 1)

    def series(self, values: Sequence[Any], name: str) -> Any:
        """Return one result for each row, as a series of the frame's own library."""
        kinds = set(map(type, values))
        if self._source is None:
            is_plain = len(kinds) == 1 and kinds <= {str, int, float, bool}
            return np.array(values) if is_plain else _objects(values)
        is_pandas = self._source.implementation.is_pandas_like()
        if not is_pandas or kinds == {str, NoneType}:
            kinds.discard(NoneType)
        if len(kinds) <= 1 and kinds <= {str, int, float, bool}:
            return dataframe.to_native_series(values, name=name, like=self._source)
        # Left to itself, either library would turn some of these labels into others.
        if is_pandas:
            return dataframe.to_native_series(_objects(values), name=name, like=self._source)
        return nw.new_series(
            name, values, nw.Object, backend=self._source.implementation
        ).to_native()

    def table(self, values: Floats, columns: Sequence[Any]) -> Any:
        """Return several results for each row, as a frame of the frame's own library."""
        if self._source is None:
            return values
        return dataframe.to_native_frame(values, like=self._source, columns=columns)

    def _with_numbers(self, schema: Schema, learner: LabValues | None) -> "Frame":
        """Return the frame with its lab values as numbers, which a `learner` learns as it reads."""
        frame, reader = self[:], learner or schema.lab
        for name, column in self._columns.items():
            kind = schema.is_numeric(name)
            if column.dtype != object or kind is False:
                continue
            if learner and kind is None and name not in reader.forms:
                first = next((value for value in column if not is_missing(value)), None)
                if type(first) is str and is_numeral(first):  # one "<5" makes all its column text
                    first = next(filter(is_lab_text, column), first)
                    if is_lab_text(first):
                        reader.forms[name] = Form(first=fold(first))
                if isinstance(first, Code) or (is_text(plain(first)) and not is_lab_text(first)):
                    continue
                kind = None if is_text(first) else True
            del frame._columns[name]
            for i, value in enumerate(column):
                x, readings = reader.read({name: value}, {name: kind}.get)
                for notice in reader.keep(readings) if learner else ():
                    if learner is schema.lab:
                        warn(FeatureWarning(notice))
                for part, number in x.items():
                    if part not in frame._columns:
                        frame._columns[part] = np.full(len(self), None)
                    frame._columns[part][i] = number
        return frame

    def _surprising(self, schema: Schema, rows: Floats) -> np.ndarray:
        """Return which rows might change the schema."""
        surprising = (rows[:, len(schema.features) :] == UNSEEN).any(axis=1) | schema.watched
        for position, feature in enumerate(schema.features):
            if isinstance(feature, Nominal) and feature.name in self._columns:
                codes = rows[:, position]
                rare = ~np.isin(codes, list(feature.recurring.values()))
                surprising |= rare if feature.is_identifier else rare & ~np.isnan(codes)
        return surprising

    def _beside(self, name: str, values: Any) -> list[Any]:
        series = nw.from_native(values, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            values = series.to_list()
        elif hasattr(values, "tolist"):
            values = values.tolist()
        if not isinstance(values, list | tuple):
            raise TypeError(f"{name} must be a series or a list; got {type(values).__name__}")
        if len(values) != len(self):
            raise ValueError(f"X has {len(self)} rows, but {name} has {len(values)}")
        return list(values)


def _array_columns(X: np.ndarray) -> dict[Hashable, np.ndarray]:
    """Name a matrix's columns by their positions, as River's scikit-learn adapter does."""
    if X.ndim != (1 if X.dtype.names else 2):
        raise ValueError(f"X must have a row for each event; got an array of shape {X.shape}")
    matrix = X if np.ma.isMaskedArray(X) else np.asarray(X)
    columns = {n: matrix[n] for n in X.dtype.names} if X.dtype.names else dict(enumerate(matrix.T))
    return {name: _array_column(column) for name, column in columns.items()}


def _array_column(column: np.ndarray) -> np.ndarray:
    if column.dtype.kind in "biuf" and not np.ma.isMaskedArray(column):
        return column
    # As a list, a masked value is None, but a date can be a mere integer.
    return _objects(list(column) if column.dtype.kind in "mM" else column.tolist())


def _objects(values: Sequence[Any]) -> np.ndarray:
    return np.fromiter(values, dtype=object, count=len(values))


def _to_array(column: Any) -> np.ndarray:
    if column.dtype in (nw.Categorical, nw.Enum):
        return _objects([as_code(value) for value in column.to_list()])
    is_wide = column.dtype in (nw.Int128, nw.UInt128)  # NumPy has no such type
    if (column.dtype.is_numeric() and not is_wide) or column.dtype == nw.Boolean:
        values = column.to_numpy()
        # Nulls turn integers into floats, which would blur long codes.
        if values.dtype.kind in "biu" or (values.dtype.kind == "f" and column.dtype.is_float()):
            return np.asarray(values)
    return _objects(column.to_list())


def _read_column(feature: Numeric | Nominal, column: np.ndarray) -> Floats:
    if isinstance(feature, Numeric) and column.dtype != object and not np.isinf(column).any():
        return column.astype(float, copy=False)
    values = column.tolist()
    try:
        reading = {value: feature.read(value) for value in set(values)}
    except TypeError:  # not hashable, so let the feature name it
        return np.array([feature.read(value) for value in values])
    return np.fromiter(map(reading.get, values, itertools.repeat(MISSING)), float, len(values))
