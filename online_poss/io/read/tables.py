"""Workbooks, Parquet and statistical packages' files, as the lines of a CSV of the same table.

All that follows is then shared with text: titles, kinds of columns, messages, and resuming.
"""

import contextlib
import datetime
import io
import itertools
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any

import numpy as np

from online_poss.features.lab import is_unit
from online_poss.features.values import show
from online_poss.features.words import fold
from online_poss.io.read.lines import MAX_LINE
from online_poss.io.read.source import Unreadable

# Unpacked sizes. An .ods file is held whole in memory, at some 20 times its size.
MAX_WORKBOOK_MIB, MAX_ODS_MIB = 256, 64
_MAX_ROWS, _MAX_COLUMNS = 2**20, 2**14  # of a sheet, in Excel and in LibreOffice
_BATCH = 1_000  # rows
_NEEDS_QUOTES = re.compile(r'[",]')
# In a cell's style: quoted text, an escaped letter, and then padding, colours and later sections.
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|[_*].|\[[^][]*\]|;.*')

Rows = Iterator[Sequence[Any]]


class TableFile:
    """A binary file that holds a table. `sheet` is a sheet's name, or its number from 1."""

    def __init__(
        self, file: IO[bytes], name: str, sheet: str | None, notify: Callable[[str], None]
    ) -> None:
        self._file, self._name, self._sheet, self._notify = file, name, sheet, notify

    def blocks(self, head: bytes) -> Iterator[list[str]]:
        """Yield one line for each row, so that a line's number is its row's in a sheet."""
        kind, extra, reader = format_of(head)
        rows = self.read_statistical(reader) if extra == "stats" else getattr(self, reader)()
        while True:
            try:
                with warnings.catch_warnings(action="ignore"):  # of styles and the like
                    block = [_line(row) for row in itertools.islice(rows, _BATCH)]
            except ImportError:
                raise Unreadable(
                    f"{self._name} is {kind}; to read it, run pip install '.[{extra}]' in your "
                    "clone of online_poss"
                ) from None
            except Unreadable:
                raise
            except Exception as error:  # each library has many of its own
                raise Unreadable(
                    f"{self._name} is {kind} by its first bytes, but it is damaged, protected by "
                    f"a password or something else ({show(str(error))}); save it as CSV"
                ) from None
            if not block:
                return
            yield block

    def read_zipped(self) -> Rows:
        with zipfile.ZipFile(self._file) as archive:
            is_ods = "content.xml" in archive.namelist()
            size = sum(member.file_size for member in archive.infolist())
        self._check_size(size, MAX_ODS_MIB if is_ods else MAX_WORKBOOK_MIB)
        yield from self._read_ods() if is_ods else self._read_xlsx()

    def read_xls(self) -> Rows:
        import xlrd

        self._check_size(self._file.seek(0, io.SEEK_END), MAX_WORKBOOK_MIB)
        self._file.seek(0)
        book = xlrd.open_workbook(
            file_contents=self._file.read(), formatting_info=True, logfile=io.StringIO()
        )
        sheet = book.sheet_by_name(self._choose({s.name: not s.visibility for s in book.sheets()}))

        def value(cell: Any) -> Any:
            if cell.ctype == xlrd.XL_CELL_DATE:
                moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
                return moment.time() if cell.value < 1 else moment
            if cell.ctype == xlrd.XL_CELL_ERROR:
                return xlrd.error_text_from_code[cell.value]
            style = book.format_map[book.xf_list[cell.xf_index].format_key].format_str
            is_flag = cell.ctype == xlrd.XL_CELL_BOOLEAN
            return bool(cell.value) if is_flag else _as_shown(cell.value, style)

        for row in sheet.get_rows():
            yield list(map(value, row))

    def read_parquet(self) -> Rows:
        import pyarrow as pa
        import pyarrow.parquet

        # With a buffer, not even one group of rows is held whole.
        file = pyarrow.parquet.ParquetFile(self._file, buffer_size=2**16, pre_buffer=False)

        def flat(table: Any) -> Any:
            has_parts = any(map(pa.types.is_struct, table.schema.types))
            return flat(table.flatten()) if has_parts else table

        names = flat(file.schema_arrow.empty_table()).column_names
        yield ["" if name.startswith("__index_level_") else name for name in names]  # pandas' own
        for batch in file.iter_batches(_BATCH, use_threads=False):
            columns = [
                column.cast(pa.string())  # Python has no float32, and no nanoseconds
                if column.type == pa.float32() or str(column.type).startswith(("time", "date"))
                else column
                for column in flat(pa.Table.from_batches([batch])).columns
            ]
            yield from zip(*(column.to_pylist() for column in columns), strict=True)

    def read_statistical(self, function: str) -> Rows:
        """Yield the rows with declared missing codes as gaps, and with value labels for codes."""
        import pyreadstat

        columns, about = getattr(pyreadstat, function)(self._file, output_format="dict")
        for name, values in columns.items():
            labels = about.variable_value_labels.get(name)
            if labels and labels.keys() >= set(values) - {None, ""}:
                columns[name] = [labels.get(value) for value in values]
                continue
            if labels:
                code, label = next(reversed(labels.items()))
                self._notify(
                    f"{self._name}: only some values of column {show(name)} have labels, such as "
                    f"{show(label)} for {_text(code)}, so it is read without them; if a value "
                    "stands for a missing one, name it with --missing"
                )
            if about.readstat_variable_types.get(name) == "float":
                columns[name] = [value and str(np.float32(value)) for value in values]
        yield list(columns)
        yield from zip(*columns.values(), strict=True)

    def _read_xlsx(self) -> Rows:
        import openpyxl

        def rows(*, data_only: bool, name: str | None = None) -> Iterator[Any]:
            book = openpyxl.load_workbook(self._file, read_only=True, data_only=data_only)
            visible = {sheet.title: sheet.sheet_state == "visible" for sheet in book.worksheets}
            sheet = book[name or self._choose(visible)]
            sheet.reset_dimensions()  # which many programs state wrongly
            for number, row in enumerate(sheet.iter_rows(), 1):
                _check_place(number, _MAX_ROWS)
                _check_place(len(row), _MAX_COLUMNS)
                yield sheet.title, number, row

        formulas = None
        for name, number, row in rows(data_only=True):
            values = [_as_shown(cell.value, cell.number_format) for cell in row]
            # A formula whose value was never saved looks like an empty cell that has a style.
            if any(c.value is None and c.data_type == "n" and hasattr(c, "row") for c in row):
                formulas = formulas or rows(data_only=False, name=name)
                written = next(cells for _, other, cells in formulas if other == number)
                for i, (cell, formula) in enumerate(zip(row, written, strict=True)):
                    if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                        values[i] = "#UNCALCULATED!"
            yield values

    def _read_ods(self) -> Rows:
        from odf import namespaces, opendocument, table, teletype, text

        with contextlib.redirect_stdout(io.StringIO()) as complaints:  # it prints them and goes on
            document = opendocument.load(self._file)
        if complaints.getvalue():
            raise ValueError("its XML is broken")
        tables = document.spreadsheet.getElementsByType(table.Table)
        sheets = {sheet.getAttribute("name"): sheet for sheet in tables}

        def value(cell: Any) -> Any:
            office = {
                key[1]: v for key, v in cell.attributes.items() if key[0] == namespaces.OFFICENS
            }
            kind = office.get("value-type")
            lines = (child for child in cell.childNodes if child.isInstanceOf(text.P))
            shown = " ".join(map(teletype.extractText, lines))
            if kind in ("float", "currency", "percentage") and not re.match(r"0\d|#\w|Err:", shown):
                unit = shown.lstrip("-−0123456789., \xa0")
                style = "%" if kind == "percentage" else f'"{unit}"'
                return _as_shown(float(office["value"]), style)
            if kind == "boolean":
                return office["boolean-value"] == "true"
            return office.get("date-value") or shown or office.get("string-value")

        def repeated(items: Iterable[tuple[Any, Any]], unit: str, most: int) -> Iterator[Any]:
            """Yield each item as often as its element says, but not the empty ones at the end."""
            count = gap = 0
            for element, item in items:
                times = int(
                    element.attributes.get((namespaces.TABLENS, f"number-{unit}-repeated"), 1)
                )
                count += times
                if item in (None, "", []):
                    gap += times
                    continue
                _check_place(count, most)
                yield from itertools.chain(itertools.repeat("", gap), itertools.repeat(item, times))
                gap = 0

        def cells(row: Any) -> list[Any]:
            elements = (child for child in row.childNodes if child.nodeType == child.ELEMENT_NODE)
            return list(repeated(((c, value(c)) for c in elements), "columns", _MAX_COLUMNS))

        rows = sheets[self._choose(dict.fromkeys(sheets, True))].getElementsByType(table.TableRow)
        yield from repeated(((row, cells(row)) for row in rows), "rows", _MAX_ROWS)

    def _choose(self, visible: dict[str, bool]) -> str:
        """Return the name of the sheet to read: the one asked for, or the first visible one."""
        names = sorted(visible, key=lambda name: self._sheet is None and not visible[name])
        listed = ", ".join(map(show, names[:20]))
        if self._sheet is None:
            if sum(visible.values()) > 1:
                self._notify(f"{self._name}: reading the first sheet of {listed}; see --sheet")
            return names[0]
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {name.casefold().strip(): name for name in names}
        if (name := known.get(self._sheet.casefold().strip())) is None:
            raise Unreadable(f"{self._name} has no sheet {show(self._sheet)}; it has {listed}")
        return name

    def _check_size(self, size: int, most: int) -> None:
        if size > most * 2**20:
            raise Unreadable(
                f"{self._name} unpacks to {size / 2**20:,.0f} MiB, past the limit of {most} MiB; "
                "save it as CSV or Parquet"
            )


# By first bytes: a format's name, its extra, and our method or pyreadstat's function that reads it.
_FORMATS = {
    rb"PK\x03\x04": ("a spreadsheet", "excel", "read_zipped"),
    rb"\xd0\xcf\x11\xe0": ("a spreadsheet", "excel", "read_xls"),
    rb"PAR1[^\t\n\r -~]": ("a Parquet file", "parquet", "read_parquet"),
    rb"\$FL[23]": ("an SPSS file", "stats", "read_sav"),
    rb"<stata_dta>|[qrs][\x01\x02]\x01[\0\x01]": ("a Stata file", "stats", "read_dta"),
    rb"\0{12}\xc2\xea\x81\x60": ("a SAS file", "stats", "read_sas7bdat"),
    rb"HEADER RECORD\*{7}": ("a SAS transport file", "stats", "read_xport"),
}


def format_of(head: bytes) -> Any:
    """Return the name, the extra and the reader of the format with these first bytes, or None."""
    return next((found for magic, found in _FORMATS.items() if re.match(magic, head)), None)


def _check_place(place: int, most: int) -> None:
    if place > most:
        raise ValueError("it has cells beyond the last row or column of any sheet")


def _as_shown(value: Any, style: str | None) -> Any:
    """Return a cell's value with what its style adds to the meaning: a unit, or a code's zeros."""
    if type(value) not in (int, float) or not style:
        return value
    literal = "".join(map("".join, _LITERAL.findall(style))).strip()
    style = _LITERAL.sub("", style).strip()
    if "%" in style:
        return f"{value * 100:.15g}%"
    if literal and is_unit(f" {fold(literal)}"):
        return f"{_text(value)} {literal}"
    if re.fullmatch(r"0+(\.0+)?", style):
        shown = f"{value:0{len(style)}.{len(style.partition('.')[2])}f}"
        return shown if float(shown) == value else value
    return value


def _text(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, list):
        return json.dumps([item for item in value if item is not None], default=str)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value)


def _line(row: Sequence[Any]) -> str:
    cells = list(map(_text, row))
    if sum(map(len, cells)) > MAX_LINE:
        raise ValueError(f"a row is longer than the limit of {MAX_LINE:,} characters")
    quoted = ('"' + c.replace('"', '""') + '"' if _NEEDS_QUOTES.search(c) else c for c in cells)
    return ",".join(quoted).rstrip(",").replace("\r", " ").replace("\n", " ")
