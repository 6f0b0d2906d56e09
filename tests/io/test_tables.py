"""Workbooks, Parquet and statistical files give the answers of a CSV of the same table."""

import datetime
import sys
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlwt

from online_poss import load
from online_poss.io.read import tables
from online_poss.io.read.source import Source
from online_poss.io.read.text import read_lines
from online_poss.stream.answers import features_of

RUN = "--target disease"


def write_xls(frame, path):
    sheet = (book := xlwt.Workbook()).add_sheet("data")
    for i, row in enumerate([frame.columns, *frame.itertuples(index=False)]):
        for j, value in enumerate(row):
            if not pd.isna(value):
                style = xlwt.easyxf(num_format_str="yyyy-mm-dd") if i and not j else None
                sheet.write(i, j, value, *filter(None, [style]))
    book.save(path)


WRITERS = {
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "ods": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "xls": write_xls,
    "parquet": lambda frame, path: frame.set_axis(frame.index * 7 % 5).to_parquet(path),
    "sav": pyreadstat.write_sav,
    "dta": lambda frame, path: frame.astype({"marker": "float32"}).to_stata(
        path, write_index=False, version=118
    ),
    "xpt": pyreadstat.write_xport,
}


@pytest.fixture
def patients(command, clinic, write):
    write("in.csv", clinic(40))
    frame = pd.read_csv("in.csv")
    frame.insert(0, "seen", datetime.datetime(2024, 1, 31))
    return frame


def lines(path):
    with open(path, "rb") as file:
        return list(read_lines(Source(file.fileno(), path), None, print))


@pytest.mark.parametrize("kind", WRITERS)
def test_a_table_gives_the_answers_of_its_csv_and_is_learned_once(command, patients, kind):
    expected, path = command(f"run in.csv {RUN}").out, Path(f"in.{kind}")
    for size in (25, 25, 40):
        WRITERS[kind](patients[:size], path)
        command(f"run {path} {RUN} --state s --output out")
    assert Path("out").read_text() == expected
    assert command(f"run - {RUN}", pipe=path.read_bytes()).out == expected


@pytest.mark.parametrize("kind", WRITERS)
def test_a_damaged_table_is_refused_with_its_format(command, patients, kind):
    WRITERS[kind](patients, path := Path(f"in.{kind}"))
    path.write_bytes(path.read_bytes()[:300])
    assert "by its first bytes, but it is damaged" in command(f"run {path} {RUN}", status=1).err


def test_cells_are_read_as_the_sheet_shows_them(command):
    sheet = (book := openpyxl.Workbook()).active
    sheet.append([0.45, 389, "#DIV/0!", "=1+1", True, datetime.time(8, 30), 'a,\n"b"'])
    sheet["A1"].number_format, sheet["B1"].number_format = "0%", "0000"
    book.save("in.xlsx")
    assert lines("in.xlsx") == ['45%,0389,#DIV/0!,#UNCALCULATED!,True,08:30:00,"a, ""b"""']


def test_a_style_may_give_a_unit_or_the_zeros_of_a_code(command):
    (book := openpyxl.Workbook()).active.append([5, 250, 2.125])
    for cell, style in zip(book.active[1], ['0" mg"', "0.00", "0.0"], strict=True):
        cell.number_format = style
    book.save("in.xlsx")
    assert lines("in.xlsx") == ["5 mg,250.00,2.125"]


@pytest.mark.parametrize(
    ("style", "text"),
    [
        ("0.0%_)", "50%"),
        ("[Blue]0%;-0%", "50%"),
        ('General" mg"', "0.5 mg"),
        ("0.0\\ \\g", "0.5 g"),
        ("0.0\\%", "0.5 %"),
        ('0.0" or so"', "0.5"),
    ],
)
def test_a_unit_is_found_however_the_style_spells_it(command, style, text):
    (book := openpyxl.Workbook()).active.append([0.5])
    book.active["A1"].number_format = style
    book.save("in.xlsx")
    assert lines("in.xlsx") == [text]


def test_an_ods_cell_keeps_the_unit_that_it_shows(command):
    pd.DataFrame([[2.25]]).to_excel("bare.ods", index=False, header=False)
    with zipfile.ZipFile("bare.ods") as old, zipfile.ZipFile("in.ods", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b">2.25<", b">2,3 mg<"))
    assert lines("in.ods") == ["2.25 mg"]


def test_a_sas_data_set_is_read():
    """The file is made up. The readstat program converted it from a Stata file."""
    path = Path(__file__).with_name("visits.sas7bdat.gz")
    assert lines(path) == ["age,ward,y", "61,süd,no", ",,yes", "48.5,north,no"]


@pytest.mark.parametrize("flag", ["", "--decimal ,"])
def test_a_stored_number_keeps_its_value_beside_text_with_a_decimal_comma(command, flag):
    sheet = (book := openpyxl.Workbook()).active
    for row in (["x", "y"], [2.125, "a"], ["<0,5", "b"], [7.5, "c"], ["1,250", "d"]):
        sheet.append(row)
    book.save("in.xlsx")
    command(f"run in.xlsx --target y --model table --state s {flag}")
    assert [load("s").predict_one({"x": x}) for x in (2.125, 0.5, 7.5, 1.25)] == list("abcd")


def test_a_duration_is_not_a_count_of_ticks(command):
    pq.write_table(pa.table({"stay": [datetime.timedelta(minutes=90)]}), "in.parquet")
    assert lines("in.parquet") == ["stay", "01:30:00"]


def test_a_formula_gives_its_saved_value(command):
    (book := openpyxl.Workbook()).active.append(["=1+1"])
    book.save("bare.xlsx")
    with zipfile.ZipFile("bare.xlsx") as old, zipfile.ZipFile("in.xlsx", "w") as new:
        for name in old.namelist():
            content = old.read(name).replace(b"<v />", b"<v></v>")
            new.writestr(name, content.replace(b"<v></v>", b"<v>2</v>"))
    assert lines("in.xlsx") == ["2"]


def test_a_sheet_is_chosen_and_its_rows_are_named_by_number(command):
    (book := openpyxl.Workbook()).active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in (["Export"], [], ["x", "y"], [1, "no", None, "a note"], [2], ["#REF!", "yes"]):
        sheet.append(row)
    book.save("in.xlsx")
    assert "'Sheet', 'Data'; see --sheet" in command("run in.xlsx --target y", status=1).err
    assert "no sheet 'z'" in command("run in.xlsx --target y --sheet z", status=1).err
    for name in ("data", "2"):
        result = command(f"run in.xlsx --target y --sheet {name}", status=1)
        assert (len(result.rows), "line 6: '#REF!' in column 'x'" in result.err) == (2, True)


def test_a_workbook_that_unpacks_too_far_is_refused(command, monkeypatch):
    monkeypatch.setattr(tables, "MAX_WORKBOOK_MIB", 1)
    with zipfile.ZipFile("in.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b" " * 2**21)
    assert "unpacks to 2 MiB, past the limit" in command("run in.xlsx --target y", status=1).err


def test_a_missing_extra_gets_its_install_command(command, patients, monkeypatch):
    WRITERS["xlsx"](patients, "in.xlsx")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert "pip install '.[excel]'" in command(f"run in.xlsx {RUN}", status=1).err


def test_parquet_may_have_lists_and_parts(command):
    table = pa.table({"dx": [["I10", None], []], "vitals": [{"hr": 80}, None], "y": [True, False]})
    pq.write_table(table, "in.parquet")
    command("run in.parquet --target y --model table --state s")
    assert [feature.name for feature in features_of(load("s"))] == ["dx (has i10)", "vitals.hr"]


def test_value_labels_and_missing_codes_are_used(command):
    frame = pd.DataFrame({"sex": [1, 2, 9], "pain": [0, 5, 99]})
    labels = {"sex": {1: "male", 2: "female"}, "pain": {0: "none"}}
    gaps = {"sex": [9], "pain": [99]}
    pyreadstat.write_sav(frame, "in.sav", variable_value_labels=labels, missing_ranges=gaps)
    assert lines("in.sav") == ["sex,pain", "male,0", "female,5", ""]
