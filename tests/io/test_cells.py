"""Encodings, missing codes, signs and names: what a cell or a column is taken to be."""

import json
from pathlib import Path

import pytest

from online_poss import load
from online_poss.stream.answers import features_of, labels_of

RUN = "--target y --model table --state s"


def learned():
    """Each feature's categories, or None for a numeric one."""
    return {
        feature.name: list(feature.categories) if hasattr(feature, "categories") else None
        for feature in features_of(load("s"))
    }


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["5 µg", "niño", "Ærø", "é"])
def test_the_first_accent_may_come_late(run, encoding, word):
    text = "BMI,note,y\n" + f"a,{'.' * 1000},no\n" * 250 + f"{word},,yes\n"
    result = run(text.encode(encoding), "--ignore note")
    assert learned() == {"bmi": ["a", word.casefold()]}
    assert ("line 252: not UTF-8, so read as Windows-1252" in result.err) == (encoding == "cp1252")


def test_another_code_page_is_named_by_the_user_and_remembered(run, command):
    data = "пол,y\nмуж,да\nжен,нет\n".encode("cp1251")
    guessed = command("run - --target y --model table", pipe=data)
    assert "if 'ïîë' looks wrong, name the encoding with --encoding" in guessed.err
    run(data, "--encoding cp1251")
    assert "reading cp1251" in run("пол,y\nжен,да\n".encode("cp1251")).err
    command(f"run - {RUN} --encoding auto", pipe="y,пол\nнет,муж\n")
    assert (learned(), labels_of(load("s"))) == ({"пол": ["муж", "жен"]}, ["да", "нет"])


def test_a_file_is_not_learned_again_under_another_encoding(command):
    Path("in").write_bytes("пол,y\nмуж,да\nжен,нет\n".encode("cp1251"))
    command(f"run in {RUN}")
    assert "start a new state" in command(f"run in {RUN} --encoding cp1251", status=1).err


@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_a_change_of_encoding_is_an_error_at_its_line(run, encodings):
    data = "x,y\nsüd,no\nwest,no\n".encode(encodings[0]) + "süd,yes\n".encode(encodings[1])
    result = run(data, status=1)
    assert "line 4" in result.err.splitlines()[-1]
    assert "--encoding" in result.err.splitlines()[-1]


@pytest.mark.parametrize("word", ["L’ÉTÉ’S", "NESTLÉ’S", "voilà\xa0»"])
def test_windows_1252_that_is_also_utf_8_is_not_misread_in_silence(run, word):
    assert "--encoding" in run(f"x,y\n{word},no\n".encode("cp1252")).err


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("name", ["t°", "пол"])
def test_wide_text_without_a_mark_may_start_with_any_letter(run, encoding, name):
    run(f"{name},y\na,no\n".encode(encoding))
    assert learned() == {name: ["a"]}


def test_a_named_encoding_is_held_to(run):
    error = run(b"x,y\na,no\n\xe9,yes\n", "--encoding utf-8", status=1).err
    assert "damaged or cut short in line 3" in error
    assert "'klingon' is not one" in run("x,y\n", "--encoding klingon", status=1).err


@pytest.mark.parametrize("code", [".", ".a", ".Z", "._", "#NULL!", " "])
def test_a_statistical_package_s_code_is_missing_anywhere(run, code):
    result = run(f"x,ward,y\n{code},{code},1\n2,north,{code}\n3,south,0\n4,{code},1\n")
    assert "events: 4\nscored: 3\n" in result.err
    assert (learned(), labels_of(load("s"))) == ({"x": None, "ward": ["south"]}, [1, 0])


def test_the_user_s_codes_are_missing_however_they_are_written(run, command):
    rows = "x,ward,y\n1.5,north,yes\n{},{},no\n{},south,yes\n2.5,north,{}\n{},north,no\n"
    clean = command("run - --target y --model table", pipe=rows.format(*[""] * 5))
    coded = run(
        rows.format("9999.0", "Unknown", "-1", "9999", "inf"), "--missing 9999,-1,unknown,inf"
    )
    assert coded.out == clean.out
    assert "'9999' in column 'y' is read as no label" in coded.err
    later = run("y,ward,x\n,north,9999\n,north,\n").rows
    assert later[0]["epistemic"] == later[1]["epistemic"] != "1.0"


def test_a_failed_formula_does_not_make_its_column_text(run):
    error = run("crp,y\n#DIV/0!,no\n4,yes\n", status=1).err
    assert "line 2: '#DIV/0!' in column 'crp' is not a number" in error
    assert "--nominal" not in error


def test_minus_is_a_result_beside_plus(command):
    text = "hpv,crp,y\n-,-,0\n-,3,0\n+,-,1\n-,4,0\n"
    Path("in").write_text(text)
    from_file = command(f"run in {RUN}")
    assert learned() == {"hpv": ["-", "+"], "crp": None}
    pipe = "run - --target y --model table"
    assert "before, it was read as missing" in command(pipe, pipe=text).err
    assert command(f"{pipe} --nominal hpv", pipe=text).out == from_file.out


def test_a_row_of_minuses_is_a_patient_among_signs(run):
    assert "events: 4\nscored: 4\n" in run("a,b,y\n+,-,+\n-,-,-\n---,---,---\n-,,-\n-,+,-\n").err


def test_a_row_of_minuses_at_the_top_of_a_pipe_is_not_lost_in_silence(command):
    text = "a,y\n-,-\n+,+\n"
    assert "a row of dashes is passed over" in command("run - --target y", pipe=text).err
    assert len(command("run - --target y --positive + --nominal a", pipe=text).rows) == 2


def test_the_rows_that_are_looked_over_may_have_line_breaks(command):
    Path("in").write_text('note,x,y\n"a\n7,b,maybe\nc",low,no\n"d\ne",1,yes\n"f\ng",2,no\n')
    result = command("run in --target y --ignore note --on-error skip")
    assert "line 4: skipped: 'low' in column 'x' is not a number" in result.err
    assert "scored: 2\n" in result.err


def test_aligned_names_and_values_may_have_spaces(run):
    run(
        "blood pressure  ward      y\n120             day care  no\n                north     yes\n"
    )
    assert learned() == {"blood_pressure": None, "ward": ["day care", "north"]}


def test_numbers_in_columns_as_r_prints_them(run):
    run("   age dose y\n1   61  2.5 1\n10 100 10.0 0\n")
    assert learned() == {"age": None, "dose": None}
    assert load("s").predict_one({"age": 100, "dose": 10}) == 0


def test_a_label_that_is_named_like_the_target_is_not_a_header_in_silence(run):
    assert "line 2: taken for the header" in run("61,4.5,n\n48,9.1,y\n70,2.2,n\n").err


def test_repeated_names_are_told_apart(run):
    result = run("Done?,y,Done?\nfirst,yes,second\n")
    assert "'Done?' names more than one column; this one is 'done?#2'" in result.err
    assert learned() == {"done?#1": ["first"], "done?#2": ["second"]}


def test_a_late_twin_does_not_rename_a_learned_column(run):
    run("pulse,y\n80,yes\n")
    refusal = run("pulse,Pulse,y\n80,90,no\n", status=1).err
    assert "2 columns are named 'pulse'" in refusal
    run("pulse,y\n130,no\n")
    assert list(learned()) == ["pulse"]


@pytest.mark.parametrize(("name", "left"), [("a", ["b"]), ("a#1", ["a#2", "b"])])
def test_one_twin_or_all_can_be_ignored(run, name, left):
    run("a,a,b,y\n1,2,3,yes\n", f"--ignore {name}")
    assert list(learned()) == left


def test_nearly_equal_names_keep_their_columns_in_any_order(run):
    run("T,t,y\nhot,late,yes\n")
    run("t,T,y\nearly,cold,no\n")
    run('{"t": "never", "y": "no"}\n')
    assert learned() == {"t#1": ["hot", "cold"], "t#2": ["late", "early", "never"]}


def test_nested_objects_become_dotted_names(run):
    case = {"Vitals": {"HR": 80, "bp": {"high": 120}}, "meta": {"tags": [1]}, "y": True}
    assert "--ignore meta.tags" in run(json.dumps(case) + "\n", status=1).err
    run(json.dumps(case) + '\n{"vitals": null, "y": false}\n', "--ignore meta")
    assert learned() == {"vitals.hr": None, "vitals.bp.high": None}


def test_a_dotted_column_of_a_table_is_a_column_of_its_own(run):
    run("dose,dose.1,y\n1,2,yes\n", "--ignore dose")
    assert list(learned()) == ["dose.1"]
