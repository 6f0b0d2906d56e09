"""The features that a model has met, and the reading of an event against them."""

import array
import operator
import struct
from collections.abc import Hashable, Iterable
from math import isfinite
from typing import Any

import numpy as np

from online_poss._jit import Floats
from online_poss.features import ranges
from online_poss.features.feature_ranges import FeatureRanges, new_category
from online_poss.features.kinds import Nominal, Numeric, restore_feature
from online_poss.features.lab_events import TEXT_IS_VETTED, LabValues, is_lab_text
from online_poss.features.notices import FeatureWarning, warn
from online_poss.features.values import (
    MISSING,
    UNSEEN,
    Code,
    Event,
    as_code,
    as_text,
    check_event,
    is_missing,
    is_text,
    plain,
    read_category,
    read_number,
    show,
    sort_key,
)

Row = bytes  # packed floats: no array is this cheap to make, and it can be a key

MIB = 2**20
MAX_FEATURES = 10_000  # a dense row of more would take over 80 kB
MAX_CATEGORIES = 10_000  # for each feature
_ENTRY_BYTES = 200  # what a name or a category costs in dicts and lists, besides itself
_NO_PLACE: tuple[int, dict[Hashable, float]] = -1, {}  # of an unknown feature: no value is familiar


def feature_names(names: Iterable[Hashable] | None) -> list[Hashable] | None:
    """Return the option `nominal_attributes` in one form, so that equal options compare equal."""
    if names is None:
        return None
    if isinstance(names, str | bytes) or not isinstance(names, Iterable):
        raise ValueError(f"nominal_attributes must be a list of names, or None; got {names!r}")
    return sorted({plain(name) for name in names}, key=sort_key) or None


def with_marked_categories(x: Event, nominal: Iterable[Hashable]) -> Event:
    """Return an event in which any model takes the values of these features for categories."""
    codes = {
        name: as_code(str(value)) if isinstance(value, str) else as_text(value)
        for name in nominal
        if is_lab_text(value := x.get(name))
        or not (type(value) is str or is_text(plain(value)) or is_missing(value))
    }
    return {**x, **codes} if codes else x


class Schema:
    """Turns events into rows of floats.

    A row holds one value for each known feature, in a fixed order: the number, the category's code,
    `UNSEEN` for a category without a code, or `MISSING`. One more `UNSEEN` follows for each feature
    of the event that is not known. Positions and codes never change, so old rows stay valid: they
    only lack the features that came later. All missing values have the same bytes.

    Parameters
    ----------
    nominal_attributes
        Features that are nominal even though their values are numbers.
    max_size
        The model's memory limit in MiB. Names and categories may take a quarter of it.
    half_life
        If the model forgets, so do the ranges.

    Attributes
    ----------
    revision
        Rises whenever a feature or a category is added, or a category first recurs. A new value of
        an identifier does not count.
    ranges
        The ranges of the features. It is replaced whenever a feature is added.
    lab
        Reads lab values that are given as text, such as "<0.01" or "12 mg".
    nominal
        The nominal features.
    watched
        Whether some feature may yet turn out to number the rows, or to be numbers in text.
    """

    nominal: list[Nominal]
    watched: bool
    _last: tuple[Any, Any, Any]  # the last event that had only numbers, its values and its row

    def __init__(
        self,
        nominal_attributes: Iterable[Hashable] | None = None,
        max_size: float = 100.0,
        half_life: float | None = None,
    ) -> None:
        self.features: list[Numeric | Nominal] = []
        self.positions: dict[Hashable, int] = {}
        self.revision = 0
        self.nbytes = 0
        self._declared = frozenset(nominal_attributes or ())
        self._budget = max(max_size, 1.0) * MIB / 4
        self._warned: list[Hashable] = []  # feature names; None stands for the limit on features
        self._half_life = half_life
        self.ranges = FeatureRanges([], half_life)
        self.lab = LabValues()
        self._prepare()

    def read(self, x: Event, if_settled: bool = False) -> Any:
        """Return the `Row` of an event. Nothing changes.

        With `if_settled`, return None instead if the event has something new for `learn`.
        """
        # A number for each feature is the usual case, and this reads it in a third of the time.
        if type(x) is dict and len(x) == self._n_numbers:
            try:
                values, (last_x, last_values, row) = self._values_of(x), self._last
                total = sum(values, 0.0)  # one test of all their types, and for NaN and infinity
                if type(total) is float:
                    if x is last_x and values == last_values:  # it was answered, and is now learned
                        return row
                    if isfinite(total):
                        self._last = x, values, (row := self._pack(*values))
                        return row
                elif type(total) is np.float64 and isfinite(total):  # whose equality is too loose
                    return self._pack(*values)
            except (KeyError, TypeError, ValueError, OverflowError):
                pass
        if if_settled and self.watched:
            return None
        check_event(x)
        if (row := self._read_familiar(x)) is not None:
            return row
        x, readings = self.lab.read(x, self.is_numeric)
        if not readings and (row := self._read_familiar(x)) is not None:
            return row
        values = self._read_any(x)
        return None if if_settled else _pack(values)

    def learn(self, x: Event, w: float = 1.0) -> Row:
        """Return the row of an event, after taking in its new features and categories.

        An event that is refused changes nothing.
        """
        if (row := self.read(x, if_settled=True)) is not None:
            return row
        check_event(x)
        x, readings = self.lab.read(x, self.is_numeric)
        self._read_any(x)
        notices = self.lab.keep(readings)
        self._extend(x, w)
        for notice in notices:
            warn(FeatureWarning(notice))
        values = self._read_any(x)
        for feature in self.nominal:
            # A first appearance has just been noted, so it now reads as a second one would.
            if feature.is_identifier and values[self.positions[feature.name]] < 0:
                values[self.positions[feature.name]] = MISSING
        return _pack(values)

    def unfamiliar(self, x: Event) -> dict[Hashable, str]:
        """Return the features of an event that are out of the ordinary, each with the reason."""
        row = self.read(x)
        if self.lab.forms or len(row) > 8 * self._width:
            x = self.lab.read(x, self.is_numeric)[0]
        found = self.ranges.reasons(row, x)
        for feature in self.nominal:
            if feature.fractions and not feature.is_identifier:
                category = read_category(feature.name, x.get(feature.name))
                if category is not None and feature.is_new(category):
                    found[feature.name] = new_category(category)
        if len(row) > 8 * self._width:
            new = (name for name in x if not (name in self.positions or is_missing(x[name])))
            found |= dict.fromkeys(sorted(new, key=sort_key), "a new feature")
        return found

    def reads_like(self, other: "Schema") -> bool:
        """Return whether an event with nothing new for another schema has the same row here."""
        return not self.watched and self._places == other._places

    def is_numeric(self, name: Hashable) -> bool | None:
        """Return whether a feature is numeric; None if that is not settled."""
        if name in self.positions:
            return type(self.features[self.positions[name]]) is Numeric
        return False if name in self._declared else None

    def for_members(self, x: Event) -> Event:
        """Return an event such that a wrapper's members read it as this schema does.

        A member has met only some events, and its own first value could settle a kind otherwise.
        """
        x = self.lab.read(x, self.is_numeric)[0] if self.lab.forms else x
        return with_marked_categories(x, [feature.name for feature in self.nominal])

    def feature_for(self, name: Hashable, value: Any) -> Numeric | Nominal:
        """Return the known feature of this name, or the one that `value` would start."""
        if name in self.positions:
            return self.features[self.positions[name]]
        if name in self._declared or isinstance(value, Code):
            return Nominal(plain(name))
        if is_text(plain(value)):
            return Nominal(plain(name), numerals=None if TEXT_IS_VETTED.get() else 0)
        return Numeric(plain(name))

    def read_text_as(self, other: "Schema") -> None:
        """Take text for categories or for lab values, in each feature, as another schema does."""
        self._declared |= {feature.name for feature in other.nominal}
        self.lab.merge(other.lab)

    def merge(self, other: "Schema", rows: Floats) -> Floats:
        """Take in another schema's features, categories and ranges; give its rows in our terms."""
        for theirs in other.features:
            position = self.positions.get(theirs.name)
            if position is not None and type(self.features[position]) is not type(theirs):
                raise ValueError(
                    f"feature {show(theirs.name)} is numeric in one model and nominal in the other"
                )
        self.lab.merge(other.lab)
        columns = {}
        for theirs, column in zip(other.features, rows.T, strict=True):
            if theirs.name not in self.positions and not self._add(type(theirs)(theirs.name)):
                continue
            position = self.positions[theirs.name]
            mine = self.features[position]
            if isinstance(mine, Nominal) and isinstance(theirs, Nominal):
                for category in theirs.categories:
                    self._meet(mine, category, theirs.weight_of(category))
                codes = [mine.codes.get(category, UNSEEN) for category in theirs.categories]
                known = column >= 0
                column = column.copy()
                column[known] = np.array(codes)[column[known].astype(int)]
            columns[position] = column
        self._prepare()
        for position in columns:
            source = other.positions[self.features[position].name]
            ranges.pool(self.ranges.table[:, position], other.ranges.table[:, source])
        translated = np.full((len(rows), len(self.features)), MISSING)
        for position, column in columns.items():
            translated[:, position] = column
        return translated

    def export(self) -> dict[str, Any]:
        return {
            "features": [feature.export() for feature in self.features],
            "ranges": self.ranges.export(),
            "forms": self.lab.export(),
            "nbytes": self.nbytes,
            "warned": self._warned,
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Take on an exported state. If its ranges are None, the model must supply them."""
        self.features = [restore_feature(saved) for saved in state["features"]]
        self.positions = {feature.name: j for j, feature in enumerate(self.features)}
        self.lab = LabValues(state["forms"])
        self.nbytes, self._warned = state["nbytes"], list(state["warned"])
        self.revision += 1
        self._prepare()
        if state["ranges"] is not None:
            self.ranges.restore(state["ranges"])

    def _read_familiar(self, x: Event) -> Row | None:
        """Return the row of an event of numbers, recurring categories and gaps; else None."""
        row, places = [MISSING] * self._width, self._places
        try:
            for name, value in x.items():
                if value is None:
                    continue
                position, codes = places.get(name, _NO_PLACE)
                if codes is None:
                    is_plain = type(value) is float and isfinite(value)
                    row[position] = value if is_plain else read_number(name, value)
                elif value in codes:
                    row[position] = codes[value]
                elif not is_missing(value):
                    return None
        except (TypeError, ValueError):  # a lab value, or one that `_read_any` will refuse
            return None
        return self._pack(*row)

    def _read_any(self, x: Event) -> list[float]:
        features, positions = self.features, self.positions
        row = [MISSING] * len(features)
        for name, value in x.items():
            if value is None:
                continue
            position = positions.get(name)
            if position is not None:
                row[position] = features[position].read(value)
            elif not is_missing(value):
                self.feature_for(name, value).read(value)
                row.append(UNSEEN)
        return row

    def _extend(self, x: Event, w: float) -> None:
        present = {name: value for name, value in x.items() if not is_missing(value)}
        concerns: dict[Hashable, str] = {}
        for name in sorted(present.keys() - self.positions.keys(), key=sort_key):
            if not self._add(self.feature_for(name, present[name])):
                concerns[None] = (
                    f"feature {show(name)} and later new features are not learned: the limit is "
                    f"{MAX_FEATURES:,} features, and a quarter of max_size for names and categories"
                )
        for feature in self.features:
            if concern := self._follow(feature, present.get(feature.name), w):
                concerns[feature.name] = f"feature {show(feature.name)} {concern}"
        if self.watched or self._width != len(self.features):
            self._prepare()
        for subject, message in concerns.items():
            if subject not in self._warned:
                self._warned.append(subject)
                warn(FeatureWarning(message))

    def _follow(self, feature: Numeric | Nominal, value: Any, w: float) -> str | None:
        """Take in one value, and say what is odd about its feature, if anything."""
        if isinstance(feature, Numeric):
            if feature.watch(feature.read(value)):
                return "counts up by one, like an identifier; it is used as a number unless removed"
            return None
        category = read_category(feature.name, value)
        has_code = category is None or self._meet(feature, category, w)
        if feature.watch():
            return (
                f"has only had numbers written as text, such as {show(feature.categories[-1])}, "
                "and each is learned as a category; convert them to numbers (River's iter_csv "
                "takes converters), or name it in nominal_attributes if they are codes"
            )
        if feature.is_identifier:
            return "looks like an identifier; a value of it counts as missing until it recurs"
        if not has_code:
            return (
                f"has more categories than the limit ({MAX_CATEGORIES:,}, and a quarter of "
                "max_size for all features); later new ones are not learned"
            )
        return None

    def _add(self, feature: Numeric | Nominal) -> bool:
        if len(self.features) >= MAX_FEATURES or not self._afford(feature.name):
            return False
        self.positions[feature.name] = len(self.features)
        self.features.append(feature)
        self.revision += 1
        return True

    def _meet(self, feature: Nominal, category: Hashable, w: float) -> bool:
        """Add to the weight of a category, and return False if there is no room for it."""
        if category in feature.recurring:
            return True
        if category not in feature.codes:
            if len(feature.categories) >= MAX_CATEGORIES or not self._afford(category):
                return False
            self.revision += not feature.is_identifier  # whose rows hold no code until it recurs
            feature.add(category)
        feature.count(category, w)
        self.revision += category in feature.recurring
        return True

    def _afford(self, entry: Hashable) -> bool:
        size = _ENTRY_BYTES + (len(entry) if isinstance(entry, str | bytes) else 0)
        if self.nbytes + size > self._budget:
            return False
        self.nbytes += size
        return True

    def _prepare(self) -> None:
        """Rebuild what follows from the features."""
        names = list(self.positions)
        self._width, self._pack = len(names), struct.Struct(f"{len(names)}d").pack
        # An item getter of fewer than two names would give no tuple.
        self._values_of: Any = (
            operator.itemgetter(*names) if len(names) > 1 else lambda x: [x[n] for n in names]
        )
        self._last = None, None, None
        self.nominal = [f for f in self.features if isinstance(f, Nominal)]
        self._places = {
            feature.name: (j, feature.recurring if isinstance(feature, Nominal) else None)
            for j, feature in enumerate(self.features)
        }
        self.watched = any(
            (f.run if isinstance(f, Numeric) else f.numerals) is not None for f in self.features
        )
        self._n_numbers = -1 if self.nominal or self.watched else self._width  # for the quick way
        if (known := self.ranges.table).shape[1] < self._width:
            self.ranges = FeatureRanges(self.features, self._half_life)
            self.ranges.table[:, : known.shape[1]] = known


def _pack(values: Iterable[float]) -> Row:
    return array.array("d", values).tobytes()
