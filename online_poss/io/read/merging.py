"""Several files, or FHIR resources, as one input of JSON Lines in order of time."""

import collections
import contextlib
import functools
import json
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from online_poss.features import words
from online_poss.io.read import fhir
from online_poss.io.read.delimited import Remarked, Sentence
from online_poss.io.read.names import Name
from online_poss.io.read.opening import Input
from online_poss.io.read.records import HeaderSearch
from online_poss.io.read.source import Source, Unreadable
from online_poss.io.read.text import read_lines
from online_poss.io.session import Session
from online_poss.stream.patients.times import Clock

# A row without a time goes beside its patient's other rows. At one time, outcomes come last.
_ORDER = """
    CREATE TABLE ordered AS
    SELECT line, place FROM rows LEFT JOIN (
        SELECT patient, MIN(at) AS first, MAX(at) AS last FROM rows GROUP BY patient
    ) USING (patient)
    ORDER BY COALESCE(at, IIF(side < 0, first, last), 9e999), side, rows.rowid
"""
_BASELINE, _TIMED, _UNTIMED, _OUTCOME = -1, 0, 1, 2  # the sides, in their order


def check_company(path: str, earlier: list[str]) -> None:
    """Refuse a file that was merged with other files before, or was read alone and now is not."""
    for other in set(earlier) - {path}:
        for file in set(path.splitlines()) & set(other.splitlines()):
            if not file.endswith(" merged"):
                raise ValueError(
                    f"{file} was read before with other files or alone, and its rows would count "
                    "twice; give only the new files or, if its rows are new, give it another name"
                )


class Merged(Source):
    """The rows of some files, sorted on disk. The same files always give the same lines.

    Its `path` has a line for each file that has measurements, and a count of the files.
    """

    def __init__(self, session: Session, paths: list[Path], sheet: str | None) -> None:
        self._session, self._columns = session, session.state.columns
        self._rows = session.cleanup.enter_context(contextlib.closing(sqlite3.connect("")))
        self._rows.execute("CREATE TABLE rows (patient, time, side, line, place, at)")
        self._measured: set[Path] = set()
        self._timed: set[Path] = set()
        self._has_fhir = any(map(fhir.is_fhir, paths))
        paths = list({path.resolve(): path for path in paths}.values())
        for path in paths:
            with path.open("rb", 0) as file:
                rows = self._read(path, Source(file.fileno(), str(path), sheet))
                self._rows.executemany("INSERT INTO rows VALUES (?, ?, ?, ?, ?, NULL)", rows)
        name = " and ".join(map(str, paths))
        session.notify(f"{name}: {self._sort()}")
        encoding = session.state.encoding or "utf-8"
        merged = tempfile.TemporaryFile("w+", encoding=encoding)  # noqa: SIM115
        session.cleanup.enter_context(merged)
        merged.writelines(f"{line}\n" for (line,) in self._rows.execute("SELECT line FROM ordered"))
        merged.seek(0)
        super().__init__(merged.fileno(), name)
        measured = sorted(str(path.resolve()) for path in self._measured or paths)
        self.path, self.decimal = "\n".join([*measured, f"{len(paths)} merged"]), "."

    def place(self, line: int) -> str:
        found = self._rows.execute("SELECT place FROM ordered WHERE rowid = ?", [line]).fetchone()
        return found[0] if found else self.name

    def _sort(self) -> str:
        """Put the rows in order, and return a sentence that says how."""
        times = (time for (time,) in self._rows.execute("SELECT time FROM rows WHERE time != ''"))
        clock = Clock(self._columns.time).expecting(times)

        def reading(time: str) -> float | None:
            try:
                return clock.read(time)[1]
            except ValueError:  # the stream refuses it when its turn comes
                return None

        self._rows.create_function("reading", 1, reading)
        is_sorted = self._has_fhir or len(self._timed) > 1
        at = "reading(time)" if is_sorted else "rowid"
        self._rows.execute(f"UPDATE rows SET at = {at} WHERE time != ''")
        self._rows.execute(_ORDER)
        order = "are read in order of time" if is_sorted else "keep their order"
        return f"rows with a time {order}; an outcome without one follows its patient's last row"

    def _read(self, path: Path, source: Source) -> Iterator[tuple[str, str, int, str, str]]:
        columns = self._columns
        for cells, line, place in self._lines(source):
            patient, time, label = (
                "" if words.fold(cell := str(cells.get(key, ""))) in words.BLANKS else cell.strip()
                for key in (columns.patient, columns.time, columns.target)
            )
            if self._has_fhir and patient != (key := fhir.patient_key(patient)):
                line, patient = line.replace(json.dumps(patient), json.dumps(key)), key
            others = cells.keys() - {columns.patient, columns.time, columns.target}
            if is_measured := any(cells[key] for key in others - columns.ignored):
                self._measured.add(path)
            if time:
                self._timed.add(path)
            if label and not (time and is_measured):
                side = _OUTCOME
            else:
                side = _TIMED if time else _UNTIMED if columns.time in cells else _BASELINE
            yield patient, time, side, line, place

    def _lines(self, source: Source) -> Iterator[tuple[dict[Any, Any], str, str]]:
        """Yield each row of a file as its cells by key, as a line of JSON, and its place."""
        session, columns, notify = self._session, self._columns, self._session.notify
        lines = read_lines(source, session.state.encoding, notify)
        search = HeaderSearch(lines, source.name, False, columns.target, columns.patient, set())
        if (records := search.run(notify)) is None:
            raise ValueError(f"{source.name} is empty")
        if records.names:
            columns.notify = lambda message: notify(f"{source.name}: {message}")
            Input(session.state, source, lines, records, notify).look_over(session.decimal)
        lines.skip(records.start)
        keys = functools.lru_cache(maxsize=100)(columns.keys)
        set_aside = collections.Counter[str]()
        for line in lines:
            lines.release()
            place = source.place(lines.number)
            try:
                if self._has_fhir and not records.names and '"resourceType"' in line:
                    for row in fhir.rows(line, str(columns.patient), str(columns.time), set_aside):
                        yield row, json.dumps(row), place
                elif record := records.parse(line, lines):
                    names, cells = record
                    if isinstance(cells, Remarked):
                        notify(f"{place}: {cells.remark}")
                    if not cells or isinstance(cells, Sentence):
                        continue
                    if records.names:
                        cells = list(map(self._with_point, keys(names), cells))
                        line = _as_json(names, cells)
                    yield dict(zip(keys(names), cells, strict=True)), line, place
            except Unreadable:
                raise
            except ValueError as error:
                if not session.skip_bad_rows:
                    raise ValueError(f"{place}: {error}") from None
                notify(f"{place}: skipped: {error}")
        for reason, count in (+set_aside).items():
            notify(f"{source.name}: resources set aside, {reason}: {count:,}")

    def _with_point(self, key: str, cell: str) -> str:
        """Return a table's cell with the decimal point that JSON has, unless it is a code."""
        columns = self._columns
        is_code = key in (columns.patient, columns.id, *columns.nominal, *columns.ignored)
        return cell if is_code else columns.with_point(key, cell)


def _as_json(names: tuple[Name, ...], cells: list[str]) -> str:
    """Return a table's row as a JSON object, in which a name may come twice."""
    pairs = zip(names, cells, strict=True)
    members = (f"{json.dumps(name)}: {json.dumps(cell)}" for (name,), cell in pairs)
    return "{" + ", ".join(members) + "}"
