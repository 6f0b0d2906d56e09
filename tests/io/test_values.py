"""Lab values, codes and lists in the command; and lines of a file that are not data."""

import gzip
import random
import shutil
from pathlib import Path

import pytest

from online_poss import TableClassifier, load, save
from online_poss.io.read.columns import Columns
from online_poss.stream.answers import features_of, labels_of

RUN = "--target y --model table --state s"


def learned():
    """Each feature's categories, or None for a numeric one."""
    return {f.name: getattr(f, "categories", None) for f in features_of(load("s"))}


def read(*cells, decimal=None, preview=True):
    """The events and the notices of one column, x."""
    columns, notices = Columns("y", None), []
    columns.notify = notices.append
    records = [((("x",),), [cell]) for cell in cells]
    columns.begin(",", decimal, records * preview)
    return [columns.read(*record) for record in records], notices


@pytest.mark.parametrize("preview", [True, False])
@pytest.mark.parametrize(
    ("cells", "numbers", "notices"),
    [
        (["<0.01", "0.3", "> 90", "≤5", ">=7"], [0.01, 0.3, 90, 5, 7], 1),
        (["12 mg", "5mg", "7", "-", "<1 MG"], [12, 5, 7, None, 1], 2),
        (["0.45", "45%"], [0.45, 45], 1),
        (["36 [Cel]", "37 °C"], [36, 37], 0),
        (["123 456 789"], [123456789], 1),
        (["45%", "60 %"], [45, 60], 0),
        (["37,2 °C", "38℃", "36,5 C"], [37.2, 38, 36.5], 0),
        (["5 µg/L", "6 mcg/l", "7 ug / l"], [5, 6, 7], 0),
        (["5.2 x10^9/L", "6.1 10*9/L", "7 ×10⁹/l"], [5.2, 6.1, 7], 0),
        (["1 day", "3 days"], [1, 3], 0),
        (["250 10³/µL", "7.2 10^3/uL"], [250, 7.2], 0),
        (["80 bpm", "70 beats/min", "60 [{beats}/min]"], [80, 70, 60], 0),
        (["2 mIU/L", "3 MIU/L"], [2, 3], 0),
        (["1,162,000", "265,000", "950", "1,62,000"], [1162000, 265000, 950, 162000], 1),
        (["1.234,5", "2.000", "1 500,25"], [1234.5, 2000, 1500.25], 1),
        (["$1'200.50", "$3"], [1200.5, 3], 1),
    ],
)
def test_lab_values_are_numbers(cells, numbers, notices, preview):
    events, said = read(*cells, preview=preview)
    assert ([event["x"] for event in events], len(said)) == (numbers, notices)


@pytest.mark.parametrize(
    "cells",
    [
        ["3a", "4c"],
        ["1st", "2nd"],
        ["4 north", "5 west"],
        ["1:160", "1:40"],
        ["12/25", "03/24"],
        ["20/20", "20/200"],
        ["160/25", "80/12"],
        ["1.5x10^3", "2.5x10^3"],
        ["6 months", "1 year", "2 years", "1 year", "2 years", "6 months"],
        ["none", "5 mg", "1 g", "7 mg"],
        ["none", "5 mg", "7 mg", "2 tablets"],
        ["<1 year", "6 months", "2 years"],
        ["<65", ">=65"],
        [">7", "norm", ">8"],
        ["<30", "30-60", ">60"],
        ["5 mg", "held", "refused"],
    ],
    ids=" ".join,
)
def test_categories_that_look_like_lab_values_stay_categories(cells):
    assert [event["x"] for event in read(*cells)[0]] == cells


def test_a_pipe_that_began_like_numbers_still_takes_categories():
    events, notices = read("<65", ">=65", "old", "average", preview=False)
    assert events == [
        {"x": 65},
        {"x (other)": ">=65"},
        {"x (other)": "old"},
        {"x (other)": "average"},
    ]
    assert "--nominal x" in notices[-1]


def test_a_pressure_is_two_features():
    events, _ = read("120/80", "95 / 60 mmHg", "12/25", "")
    assert events == [
        {"x (systolic)": 120, "x (diastolic)": 80},
        {"x (systolic)": 95, "x (diastolic)": 60},
        {"x (other)": "12/25"},
        {"x": None},
    ]


def test_a_missing_code_holds_in_a_pressure():
    columns = Columns("y", None)
    columns.declare((), (), missing=["999"])
    events = [columns.read((("x",),), [cell]) for cell in ("120/80", "130/999")]
    assert events[1] == {"x (systolic)": 130, "x (diastolic)": None}


def test_a_power_of_ten_is_not_a_further_digit():
    with pytest.raises(ValueError, match="'10⁵' in column 'x' is not a number"):
        read("100", "10⁵")


def test_units_that_differ_in_case_alone_are_not_mixed():
    with pytest.raises(ValueError, match="in 'mu' and in 'Mu'"):
        read("5 mU", "6 MU")


def test_categories_in_several_units_get_a_notice_that_names_two():
    assert "has values in 'mg' and in 'g'" in read("held", "5 mg", "1 g")[1][0]


def test_text_in_json_may_have_a_decimal_comma(run):
    run('{"x": "<0,5", "y": "a"}\n{"x": "1,250", "y": "b"}\n{"x": 2.5, "y": "c"}\n')
    assert [load("s").predict_one({"x": x}) for x in (0.5, 1.25, 2.5)] == list("abc")
    assert "be in thousands" in run('{"x": "1,234", "y": "a"}\n', status=1).err


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("seen", "2024-01-31", "Total"),
        ("", "0", "TOTAL"),
        ("id", "a", "Total:"),
        ("n", "1", "Mean"),
    ],
)
def test_a_summary_is_not_learned_where_no_case_could_start_so(run, name, first, last):
    result = run(f"{name},x,y\n{first},2,1\n{last},2,1\n", "--id id" * (name == "id"))
    assert (len(result.rows), "row of totals, which is set aside" in result.err) == (1, True)


def test_a_total_that_may_be_a_category_is_read_with_a_notice(run):
    result = run("resection,y\npartial,0\nTotal,1\naverage,\n")
    assert (len(result.rows), "'Total' in column 'resection' is read as" in result.err) == (3, True)


def test_thousands_in_doubt_are_named_and_settled_by_the_flag():
    with pytest.raises(ValueError, match="may be a decimal or be in thousands"):
        read("265,000", "95,000")
    assert read("265,000", decimal=".")[0] == [{"x": 265000}]
    assert read("265,000", decimal=",")[0] == [{"x": 265}]
    assert read("265,000", "1,162,000")[0] == [{"x": 265000}, {"x": 1162000}]


def test_lab_spelling_gives_the_answers_of_plain_numbers(command):
    rng, plain, lab = random.Random(0), ["bp_d,bp_s,dose,trop,y"], ["bp,dose,trop,y"]
    for _ in range(60):
        high, low, dose = rng.randint(100, 180), rng.randint(50, 99), rng.randint(1, 40)
        trop, y = max(round(rng.gauss(0.1, 0.2), 2), 0.01), int(rng.gauss(high, 20) > 140)
        plain.append(f"{low},{high},{dose},{trop},{y}")
        lab.append(f"{high}/{low},{dose} mg,{'<' * (trop == 0.01)}{trop},{y}")
    Path("in").write_text("\n".join(lab))
    expected = command("run - --target y", pipe="\n".join(plain)).out
    assert command("run in --target y").out == expected
    assert command("run - --target y", pipe="\n".join(lab)).out == expected


def test_a_second_unit_is_refused_even_in_a_later_run(run):
    run("dose,y\n12 mg,1\n5 mg,0\n")
    assert "'dose' has values in 'mg' and in 'g'" in run("y,dose\n1,2 g\n", status=1).err


def test_a_state_of_format_2_goes_on_with_its_own_reading(run):
    """That release learned these three rows, with --nominal stage, and all their cells as text.

    dose,bp,age,stage,y / 12 mg,120/80,<30,2.0,no (twice) / 1 g,140/90,30-60,3.0,yes
    """
    shutil.copy(Path(__file__).with_name("format_2") / "units.poss", "s")
    rows = run("y,dose,bp,age,stage\n,12 mg,120/80,<30,2\n,1 g,140/90,30-60,3.0\n").rows
    assert [row["prediction"] for row in rows] == ["no", "yes"]
    assert learned()["dose"] == ["12 mg", "1 g"]


def test_a_spreadsheet_s_numbers_for_dates_are_noticed():
    assert "a spreadsheet's dates" in read(*map(str, range(45352, 45360)))[1][0]
    assert not read(*map(str, range(38000, 52000, 2000)))[1]


def test_an_underscore_makes_no_number(run):
    assert "line 3: '1_2' in column 'x' is not a number" in run("x,y\n1.5,1\n1_2,0\n", status=1).err


@pytest.mark.parametrize("code", ["0389", "1E10", "12345678901234567891"])
def test_a_code_does_not_become_a_number_in_silence(run, code):
    assert f"line 3: '{code}' in column 'x' is read as" in run(f"x,y\n1.5,1\n{code},0\n").err


def test_nominal_codes_keep_their_text(run):
    codes = ["0389", "389", "250.00", "250.0", "250", "1_2", "1e10", "12 mg"]
    run("x,y\n" + "".join(f"{code},1\n" for code in codes[:5]), "--nominal x")
    run("y,x\n" + "".join(f"0,{code}\n" for code in codes))
    assert learned() == {"x": codes}


def test_a_list_has_a_feature_for_each_word(run):
    run('{"dx": ["I10", "E11"], "y": true}\n{"dx": ["J18"], "y": false}\n')
    assert list(learned()) == ["dx (has e11)", "dx (has i10)", "dx (has j18)"]
    events = read(["a"], '["B"]', [], "", "a")[0]
    assert [list(event.values()) for event in events] == [[1], [0, 1], [0, 0], [None], [1, 0]]


def test_a_merger_of_cases_is_said_and_can_be_prevented(run):
    text = "gene,smoker,y\nAA,Yes,a\nAa,YES,A\naa,no,a\n"
    said = run(text).err
    assert "'Aa' in column 'gene' is read as the same as 'AA'" in said
    assert ("'A' in column 'y'" in said, "'YES'" in said) == (True, False)
    assert "start a new state" in run(text, "--keep-case gene", status=1).err
    for path in Path().glob("s*"):
        path.unlink()
    run(text, "--keep-case gene,y")
    run("y,gene\nA,aA\nA,Aa\n")
    assert (learned()["gene"], labels_of(load("s"))) == (["AA", "Aa", "aa", "aA"], ["a", "A"])


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("age^crp^y\n61^4.5^1\n48^9^0\n", ""),
        ("# age,crp,y\n61,4.5,1\n48,9,0\n", ""),
        ("age,crp,y\nyears,mg/L,\n61,4.5,1\n48,9,0\n", "line 2: 'years,mg/L,' seems to describe"),
        (
            "#Age\tCRP\tY\n#NUMBER\tNUMBER\tSTRING\nage\tcrp\ty\n61\t4.5\t1\n48\t9\t0\n",
            "line 2, is",
        ),
        ("age,crp,y\n61,4.5,1\n48,9,0\n(2 rows)\n", "line 4: '(2 rows)' is not a row"),
        ("age,crp,y\n61,4.5,1\n48,9,0\n,,\nSource: the clinic,,\n", "line 5: 'Source"),
        ("age,crp,y\n61,4.5,1\n48,9,0\nTotal,13.5,1\n", "line 4: 'Total' in column 'age'"),
        ("age,crp,y\n61,4.5,1\n48,9,0\nTOTAL,,\n", "row of totals"),
        (gzip.compress(b"age,crp,y\n61,4.5,1\n48,9,0\n") + b"\nsigned", "bytes after the end"),
    ],
    ids=lambda value: value[:9] if isinstance(value, str) else "",
)
def test_what_is_not_data_is_set_aside_with_a_notice(run, command, text, notice):
    result = run(text)
    assert notice in result.err
    clean = command("run - --target y --model table", pipe="age,crp,y\n61,4.5,1\n48,9,0\n")
    assert result.out == clean.out


def test_captions_under_the_header_of_a_file_are_set_aside(command):
    Path("in").write_text("age,crp,y\nAge at entry,CRP,Came back\n61,4.5,1\n48,9,0\n")
    assert "scored: 2\n" in command("run in --target y").err


def test_a_later_run_does_not_take_its_first_case_for_captions(run):
    run("smoker,drinks,dose,y\nyes,no,5 mg,1\n")
    for row in ("0,no,yes,", "0,former,rarely,", ",,,held"):
        assert len(run(f"y,smoker,drinks,dose\n{row}\n").rows) == 1
    run("a,b,y\n1,2,0\n")
    assert "'low' in column 'a' is not a number" in run("a,b,y\nlow,high,1\n", status=1).err


def test_a_quote_may_be_escaped_by_a_backslash(run):
    run('"note","y"\n"said \\"fine\\", twice","0"\n"c:\\","1"\n')
    assert learned() == {"note": ['said "fine", twice', "c:\\"]}


def test_a_quoted_value_that_swallows_rows_is_noticed(run):
    assert "lines 2 to 4 look like" in run('a\tb\ty\n1\t"x\t1\n2\tw\t0\n3\t2"\t0\n').err
    assert "look like" not in run('y\tb\ta\n1\t"two\nlines"\t5\n').err


def test_a_run_that_skips_most_rows_fails(run):
    result = run("x,y\n1,no\n2,yes\n3\n4\n5\n", "--on-error skip", status=1)
    assert (len(result.rows), "3 of 5 rows" in result.err) == (2, True)


def test_several_inputs_are_read_in_the_order_given_and_learned_once(command, clinic, write):
    rows = clinic(40)
    expected = command("run - --target disease", pipe=write("whole", rows)).out
    write("a", rows[:21])
    Path("a").write_text(Path("a").read_text()[:-1])
    write("b", [row[::-1] for row in [rows[0], *rows[21:]]], ";")
    assert command("run a b --target disease").out == expected
    assert "missing" in command("run a missing --target disease --state s", status=1).err
    for files in ("a", "a b", "b a"):
        command(f"run {files} --target disease --state s --output out")
    assert Path("out").read_text() == expected


def test_a_guessed_finding_is_said_above_the_scores(run, command):
    said = run("y\nleft\nright\nleft\n").err
    assert said.index("the finding is a guess: 'right'") < said.index("accuracy")
    said = command("run - --target y", pipe="y\npresent\nabsent\npresent\n").err
    assert ("finding 'present'" in said, "guess" in said) == (True, False)


def test_a_positive_class_that_is_no_label_is_an_error(run):
    said = run("y\nflu\ncold\nflu\n", "--positive flue", status=1).err
    assert "'flue' is none of the labels, 'flu', 'cold'" in said
    assert "specificity" not in said
    run("y\nflue\n")


def test_a_rare_second_unit_is_refused_though_the_values_are_few():
    with pytest.raises(ValueError, match=r"in 'mg' and in 'g'.* --nominal x"):
        read("5 mg", "5 mg", "10 mg", "10 mg", "1 g")


def test_a_row_of_plain_numbers_is_read_as_its_cells_are():
    """The first rows settle the column, so that the last one meets the shortcut for numbers."""
    for cell, number, notices in [("-2.50", -2.5, 0), ("", None, 0), ("007", 7, 1)]:
        events, said = read("1.5", "2.5", cell)
        assert (events[-1], len(said)) == ({"x": number}, notices)
    for cell in ("1_2", "1,2"):
        with pytest.raises(ValueError, match=cell):
            read("1.5", "2.5", cell)


def test_a_case_with_only_a_few_words_is_not_taken_for_a_note(run):
    assert len(run("dx,crp,y\nflu,4,1\nacute heart failure,,\n").rows) == 2
    assert "is set aside" in run("crp,dx,y\n4,flu,1\nchecked by the clerk,,\n").err


def test_a_model_keeps_its_units_between_the_command_and_the_library(command):
    command(f"run - {RUN}", pipe="dose,y\n12 mg,1\n")
    with pytest.raises(ValueError, match="in 'mg' and in 'g'"):
        load("s").predict_one({"dose": "1 g"})
    save(load("s"), "model")
    said = command("run - --target y --state model", pipe="dose,y\n1 g,1\n", status=1).err
    assert "in 'mg' and in 'g'" in said


def test_a_first_case_that_looks_like_a_unit_is_answered(run):
    assert len(run("shift,sex,y\nday,m,\nnight,f,1\n").rows) == 2


def test_a_model_from_the_library_is_read_for_as_it_was_taught(run):
    model = TableClassifier()
    for gene, stage, y in [("AA", "1", "a"), ("Aa", "2", "b")]:
        model.learn_one({"gene": gene, "stage": stage}, y)
    save(model, "s")
    assert [row["prediction"] for row in run("gene,stage,y\nAA,1.0,\nAa,2,\n").rows] == ["a", "b"]
