"""Files as people save them give the clean file's answers, or a message with the cause."""

import gzip
import itertools
import json
import unicodedata
from pathlib import Path

import pytest

from online_poss import load
from online_poss.io.read.names import MAX_COLUMNS
from online_poss.io.read.source import Unreadable
from online_poss.io.read.text import MAX_LINE, _Decoder

RUN = "--target disease"


def text_of(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def cells(rows, change):
    return [rows[0], *([change(cell) for cell in row] for row in rows[1:])]


def words(rows, mapping):
    return cells(rows, lambda cell: mapping.get(cell, cell))


def features(rows, mapping):
    return [[*row[:-1], old[-1]] for row, old in zip(words(rows, mapping), rows, strict=True)]


def commas(rows):
    return cells(rows, lambda cell: cell.replace(".", ","))


def quoted(rows):
    return [[f'"{cell}"' for cell in row] for row in rows]


def shouting(rows):
    return [[f" {c.upper()} " for c in row] if i % 5 == 0 else row for i, row in enumerate(rows)]


def json_lines(rows):
    def value(cell):
        return float(cell) if cell[-1:].isdigit() else {"yes": True, "no": False}.get(cell, cell)

    objects = (zip(rows[0], [*map(value, row[:-1]), row[-1]], strict=True) for row in rows[1:])
    return "".join(json.dumps({k: v for k, v in pairs if v != ""}) + "\n" for pairs in objects)


def r_table(rows, separator):
    def value(cell):
        return cell if cell[-1:].isdigit() else f'"{cell}"' if cell else "NA"

    body = ([f'"{i}"', *map(value, row)] for i, row in enumerate(rows[1:], 1))
    return text_of([quoted(rows)[0], *body], separator)


VARIANTS = {
    "tabs": lambda rows: text_of(rows, "\t"),
    "semicolons and decimal commas": lambda rows: text_of(commas(rows), ";"),
    "quoted decimal commas": lambda rows: text_of(quoted(commas(rows))),
    "spaces after quotes": lambda rows: text_of(quoted(rows), ", "),
    "CRLF": lambda rows: text_of(rows, end="\r\n"),
    "CR": lambda rows: text_of(rows, end="\r"),
    "no last line end": lambda rows: text_of(rows)[:-1],
    "BOM": lambda rows: text_of(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: text_of(rows, "\t", "\r\n").encode("utf-16"),
    "UTF-16 without a BOM": lambda rows: text_of(rows).encode("utf-16-be"),
    "Windows-1252": lambda rows: text_of(rows).encode("cp1252"),
    "two Unicode forms": lambda rows: (
        text_of(rows[:20]) + unicodedata.normalize("NFD", text_of(rows[20:]))
    ),
    "gzip": lambda rows: gzip.compress(text_of(rows).encode()),
    "joined gzips": lambda rows: b"".join(gzip.compress(text_of([r]).encode()) for r in rows),
    "titles": lambda rows: "sep=,\nClinic export,,,,\n\nRows,40\n" + text_of(rows),
    "blank rows": lambda rows: text_of(rows, end="\n\n,,,,\n  \n"),
    "a rule under the header": lambda rows: text_of([rows[0], ["-"] * 5, *rows[1:]]),
    "header again": lambda rows: text_of([*rows[:9], rows[0], *rows[9:]]),
    "trailing separators": lambda rows: text_of(rows, end=",\n"),
    "row numbers without a name": lambda rows: text_of(
        [[str(i or ""), *row] for i, row in enumerate(rows)]
    ),
    "column order": lambda rows: text_of([row[::-1] for row in rows]),
    "case and spaces": lambda rows: text_of(shouting(rows)),
    "NA": lambda rows: text_of(words(rows, {"": "NA"})),
    "?": lambda rows: text_of(words(rows, {"": "?"})),
    "null": lambda rows: text_of(words(rows, {"": "null"})),
    "1 and 0": lambda rows: text_of(features(rows, {"yes": "1", "no": "0"})),
    "true and false": lambda rows: text_of(features(rows, {"yes": "TRUE", "no": "FALSE"})),
    "labels in two styles": lambda rows: text_of(
        rows[:33] + words(rows, {"yes": "true", "no": "0"})[33:]
    ),
    "typographic minus": lambda rows: text_of(rows).replace("-", "−"),
    "dates": lambda rows: text_of(
        [[f"2024-01-{i % 28 + 1:02} 08:30" if i else "seen", *row] for i, row in enumerate(rows)]
    ),
    "JSON Lines": json_lines,
    "JSON Lines in UTF-16 without a BOM": lambda rows: json_lines(rows).encode("utf-16-le"),
    "UTF-32": lambda rows: text_of(rows).encode("utf-32"),
    "gzip with padding and an empty member": lambda rows: (
        gzip.compress(b"") + gzip.compress(text_of(rows).encode()) + bytes(500)
    ),
    "SPSS": lambda rows: text_of(words(rows, {"": "#NULL!"})),
    "SAS": lambda rows: text_of(words(rows, {"": ".A"})),
    "Stata": lambda rows: text_of(words(rows, {"": "."})),
    "a title that names the target": lambda rows: "Risk of disease\n" + text_of(rows),
    "a Markdown rule": lambda rows: text_of([rows[0], [":---"] * 5, *rows[1:]], "|"),
    "line breaks in quotes": lambda rows: text_of(
        quoted(words([[f"{name}\n" for name in rows[0]], *rows[1:]], {"day care": "day\ncare"}))
    ),
    "R's table": lambda rows: r_table(rows, " "),
    "R's table with tabs": lambda rows: r_table(rows, "\t"),
    "row names without quotes": lambda rows: text_of(
        [rows[0], *([str(i), *row] for i, row in enumerate(rows[1:], 1))], "\t"
    ),
    "spaces": lambda rows: text_of(words(rows, {"": "NA", "day care": "day_care"}), " "),
    "aligned left": lambda rows: text_of([[cell.ljust(10) for cell in row] for row in rows], ""),
    "aligned right, with an index": lambda rows: text_of(
        [
            [str(i - 1 if i else "").ljust(2), *(c.rjust(10) for c in row)]
            for i, row in enumerate(rows)
        ],
        "",
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_clean_result_from_a_file_and_a_pipe(command, clinic, variant):
    clean = command(f"run - {RUN}", pipe=text_of(clinic(40)))
    data = VARIANTS[variant](clinic(40))
    Path("in").write_bytes(data if isinstance(data, bytes) else data.encode())
    assert len(clean.rows) == 40
    assert command(f"run in {RUN}").out == clean.out
    assert command(f"run - {RUN}", pipe=data).out == clean.out


def test_a_column_may_be_empty_for_a_long_time(command, clinic, write):
    rows = clinic(1100)
    write("in.csv", [[*r[:3], "", r[4]] if 0 < i <= 1000 else r for i, r in enumerate(rows)])
    command(f"run in.csv {RUN} --state s")
    last = load("s")._schema.features[-1]
    assert (last.name, type(last).__name__) == ("marker", "Numeric")


@pytest.mark.parametrize(
    "date", ["31/01/2024", "1/2/24 3:04 PM", "31.01.2024", "31-Jan-24", "Jan 31, 2024", "08:30"]
)
def test_a_date_column_is_left_out_aloud(command, date):
    result = command("run - --target y --state s", pipe=f'seen,x,y\n"{date}",1,yes\n')
    assert "column 'seen' holds dates or times" in result.err
    assert [feature.name for feature in load("s")._schema.features] == ["x"]


def test_dates_in_an_unknown_form_are_noticed_by_their_number(command):
    text = "seen,y\n" + "".join(f"day {i // 3},yes\n" for i in range(1600))
    result = command("run - --target y --model table", pipe=text)
    assert "column 'seen' has over 499 categories" in result.err


def test_a_third_word_in_a_yes_no_column_is_learned_as_itself(command):
    text = "cancer,y\nyes,a\nno,b\nmetastatic,c\n,d\nmetastatic,\nyes,\n,\nno,\n"
    result = command("run - --target y --model table", pipe=text)
    assert [row["prediction"] for row in result.rows[4:]] == ["c", "a", "b"]


def test_a_label_may_be_spelled_like_its_column(command):
    assert len(command("run - --target y --model coin", pipe="y\ny\nn\ny\n").rows) == 3


def test_a_line_break_may_be_quoted(command):
    text = 'note,y\n"a\nb",yes\nother,no\n"A b",\n'
    assert command("run - --target y --model table", pipe=text).rows[-1]["prediction"] == "yes"


def test_an_ambiguous_number_needs_evidence_or_a_flag(command):
    Path("in.csv").write_text("x;y\n1,234;yes\n")
    assert "'1,234' in column 'x' may be" in command("run in.csv --target y", status=1).err
    command("run in.csv --target y --decimal , --model table --state flag")
    Path("in.csv").write_text("x;y\n1,234;yes\n2,5;no\n")
    command("run in.csv --target y --model table --state evidence")
    for state in ("flag", "evidence"):
        assert load(state).predict_quadruple_one({"x": 1.234}).positive > 0


BAD_ROWS = {
    "50,north,no,low,yes": "'low' in column 'marker' is not a number",
    "50,north,no,inf,yes": "'marker' must be finite; got inf; correct it, or read it as a miss",
    "50,north,no,#DIV/0!,yes": "read it as a missing value with --missing '#DIV/0!'",
    '50,north,no,"1,5",yes': "'1,5' in column 'marker' has a ','",
    "50,7,no,1.5,yes": "column 'ward' has held text, such as",
    "50,north,7,1.5,yes": "column 'smoker' has held yes and no, but '7' is a number",
    "50,west,no,1.5,maybe": "column 'disease': the label 'maybe' is a third one",
    "50,north,no": "has 5 columns, but the row has 3; it ends with 'no', before column",
    "50,north,no,1,5,yes": "'yes' comes after column 'disease'",
    '50,"north,no,1.5,yes': "a quoted value cannot be read",
}


@pytest.mark.parametrize("bad", BAD_ROWS)
@pytest.mark.parametrize("source", ["in.csv", "-"])
def test_a_bad_row_stops_the_run_or_is_skipped_without_a_trace(command, clinic, write, source, bad):
    rows = clinic(30)
    clean = command(f"run - {RUN}", pipe=text_of(rows)).out
    text = write("in.csv", [*rows[:21], [bad], *rows[21:]])
    skipped = command(f"run {source} {RUN} --on-error skip", pipe=text)
    stopped = command(f"run {source} {RUN} --state s --output out", pipe=text, status=1)
    for result in (skipped, stopped):
        assert "line 22: " in result.err
        assert BAD_ROWS[bad] in result.err
    assert skipped.out == clean
    assert "skipped rows: 1" in skipped.err
    assert clean.startswith(Path("out").read_text())
    text = write("in.csv", rows, end="\r\n")  # mended, by a program with other line ends
    command(f"run {source} {RUN} --state s --output out", pipe=text)
    assert Path("out").read_text() == clean


def test_a_ragged_row_takes_nothing_back_from_the_row_before(command):
    text = "x,y\nlow,Yes\nragged\n7,No\nlow,NO\n"
    result = command("run - --target y --model table --on-error skip", pipe=text)
    assert "line 4: skipped: column 'x' has held text" in result.err
    assert result.rows[-1]["prediction"] == "Yes"


@pytest.mark.parametrize("value", ["3 puffs", "1/2"])
def test_numbers_with_unknown_units_do_not_become_categories_in_silence(command, value):
    result = command("run - --target y", pipe=f"dose;y\n{value};yes\n")
    assert "column 'dose' is read as categories" in result.err


@pytest.mark.parametrize(("column", "value"), [(3, "low"), (4, "maybe")])
def test_a_bad_first_row_of_a_file_is_the_one_that_is_blamed(command, clinic, write, column, value):
    rows = clinic(30)
    rows[1][column] = value
    write("in.csv", rows)
    result = command(f"run in.csv {RUN} --on-error skip")
    assert "line 2: skipped" in result.err
    assert result.out == command(f"run - {RUN}", pipe=text_of([rows[0], *rows[2:]])).out


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"x,y\n" + b"a" * (MAX_LINE + 1), "line 2: longer than the limit of 1,000,000"),
        (b"x," * MAX_COLUMNS + b"y\n", "more than the limit of 10,000"),
        (b"x,Y,y\n", "2 columns are named 'y', which is the target"),
        (b"PK\x03\x04\x14\x00", "is a spreadsheet"),
        (b"\x01\x00\x00\x02\x00\n", "is not text"),
        (gzip.compress(b"x,y\n1,yes\n")[:-5], "cut short"),
        ("x,y\n1,yes\n".encode("utf-16")[:-1], "starts as UTF-16, but is damaged"),
        (b"61,4.5,yes\n48,9.0,no\n", "seems to have no header row; add a first line"),
        (b"red,round,edible\nred,flat,poisonous\n", "seems to have no header row"),
        (b"a,2019,2020\nb,c,d\n", "has no column 'y'; its columns are 'a'"),
        (b'{\n  "x": 1,\n  "y": true\n}\n', "JSON that is spread over lines"),
        (b"$FL2@(#) IBM SPSS", "is an SPSS file"),
        (b"<stata_dta><header>\x00", "is a Stata file"),
        (b"<?xml version='1.0'?>\n<y>1</y>\n", "is XML or HTML"),
        (b"@relation r\n@attribute y {a,b}\n@data\na\n", "is an ARFF file"),
        (b"MSH|^~\\&|LAB|y\r", "is an HL7 message"),
        (b"x,z,y\n1,2,5,yes\n2,3,no\n", "line 2: the header has 3 columns, but the row has 4"),
        (b'[{"x": 1, "y": true}]', "one JSON array"),
        (b'{"x": 1, "y": true}\n{"x": 1,}', "line 2: not valid JSON"),
        (b'{"x": [1], "y": true}', "column 'x' must hold single values"),
        (b'{"x": 1, "label": true}', "no column 'y'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_the_cause(command, data, message):
    Path("in").write_bytes(data)
    assert message in command("run in --target y", status=1).err


@pytest.mark.parametrize(
    ("unit", "end"),
    [("9", "x"), ("+", "x"), ("-", ","), ("1,", "x"), (',"', ""), (" ", "x")],
    ids=ascii,
)
def test_a_very_long_cell_does_not_hang_the_command(command, unit, end):
    """A pattern that backtracks would take hours over any of these."""
    cell = unit * (900_000 // len(unit)) + end
    for text in (f"x;y\n1.5;no\n{cell};no\n{cell}\n", f"x;y\n{cell};no\n"):
        Path("in").write_text(text + "?;yes\n" * 3)
        assert len(command("run in --target y --model coin --on-error skip").rows) >= 3
    Path("in").write_text(f"{cell}\n")
    assert "error: " in command("run in --target y", status=1).err


@pytest.mark.parametrize("encoding", ["utf-8", "shift_jis", "gb18030", "iso2022_jp"])
def test_the_lines_before_a_bad_byte_are_right_wherever_a_chunk_ends(encoding):
    data = "x,y\n表,no\nb,no\n".encode(encoding) + b"\xff\xff,no\n"
    for cut in range(1, len(data)):
        blocks = _Decoder("in", encoding, print).blocks(data[:cut], iter([data[cut:]]), False)
        lines = []
        with pytest.raises(Unreadable, match="line 4"):
            lines += itertools.chain.from_iterable(blocks)
        assert lines == ["x,y", "表,no", "b,no"]
