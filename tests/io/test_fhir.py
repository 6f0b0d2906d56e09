"""FHIR resources, long tables and several inputs give the same charts."""

import json
import random
from pathlib import Path

import pytest

from online_poss.io.checkpoint.state_file import read_saved

PULSE, HIGH, LOW = "8867-4", "8480-6", "8462-4"
LONG = "--patient patient --time time --long test,value"


def coded(code, **more):
    return {"code": {"coding": [{"system": "http://loinc.org", "code": code}]}, **more}


def quantity(code, value, unit, **more):
    return coded(code, valueQuantity={"value": value, "unit": unit, **more})


def observation(patient, time, content, status="final"):
    about = {"subject": {"reference": f"Patient/{patient}"}} if patient else {}
    when = {"effectiveDateTime": time} if time else {}
    return {"resourceType": "Observation", "status": status, **about, **when, **content}


def save(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def charts(path):
    return {stay.patient: stay.chart for stay in read_saved(Path(path)).stream.stays()}


@pytest.fixture
def stays(command):
    """Write synthetic stays as shuffled resources with their outcomes, and as a long table."""
    rng, resources = random.Random(0), []
    table, outcomes = ["patient,time,test,value,died"], ["patient;died"]
    for day in range(1, 13):
        for hour in range(3):
            time = f"2026-03-{day:02}T{hour:02}:00:00Z"
            values = {PULSE: rng.randint(50, 130), HIGH: rng.randint(90, 180), LOW: 70 + hour}
            parts = [quantity(code, value, "u") for code, value in values.items()]
            resources.append(observation(f"p{day}", time, coded("panel", component=parts)))
            table += [f"p{day},{time},{code},{value}," for code, value in values.items()]
        if day < 11:
            outcomes.append(f"Patient/p{day};{(died := rng.choice(['no', 'yes']))}")
            table.append(f"p{day},,,,{died}")
    rng.shuffle(resources)
    save("a.ndjson", resources[:20])
    save("b.ndjson", resources[20:])
    Path("outcomes.csv").write_text("\n".join(outcomes))
    Path("long.csv").write_text("\n".join(table) + "\n")


def test_fhir_gives_the_answers_and_charts_of_a_long_table(command, stays):
    expected = command(f"run long.csv --target died {LONG} --state long")
    line = "run outcomes.csv a.ndjson b.ndjson --target died --state fhir"
    result = command(line)
    assert "are read in order of time" in result.err
    assert (result.out, len(result.rows)) == (expected.out, 108)
    assert charts("fhir") == charts("long")
    assert set(charts("fhir")) == {"p11", "p12"}
    assert not command(line).rows


def test_a_merged_file_is_not_learned_again_in_other_company(command, stays):
    command("run b.ndjson --target died --state s")
    assert "would count twice" in command("run a.ndjson b.ndjson --state s", status=1).err
    assert "would count twice" in command("run b.ndjson outcomes.csv --state s", status=1).err
    command("run a.ndjson --state s")
    command("run outcomes.csv --state s")


def test_only_measurements_reach_the_chart(command):
    nine, ten = "2026-03-01T09:00:00Z", "2026-03-01T10:30:00+02:00"
    save(
        "in",
        [
            observation("a", nine, quantity(PULSE, 90, "/min")),
            observation("a", ten, quantity(PULSE, 70, "/min")),
            observation("a", nine, quantity(PULSE, 880, "/min"), "entered-in-error"),
            observation(None, nine, quantity(PULSE, 40, "/min")),
            observation("b", None, quantity("6598-7", 0.01, "ng/mL", comparator="<")),
            observation(
                "b", "2026-03-01", coded("72166-2", valueCodeableConcept={"text": "Never"})
            ),
            observation("b", nine, coded(PULSE, dataAbsentReason={"text": "Not performed"})),
            observation("b", nine, quantity(PULSE, None, "/min")),
            {"resourceType": "Patient", "id": "a"},
        ],
    )
    assert command("run in --target y --state s").err.count("resources set aside") == 4
    assert charts("s") == {
        "a": {PULSE: 90, f"{PULSE} (mean)": 80},
        "b": {"6598-7": 0.01, "6598-7 (mean)": 0.01, "72166-2": "never"},
    }


def test_a_fault_is_named_by_its_own_file_and_line(command):
    first = observation("a", "2026-03-02T00:00:00Z", quantity("2160-0", 80, "umol/L"))
    save("in", [first, observation("a", "2026-03-01T00:00:00Z", quantity("2160-0", 1, "mg/dL"))])
    error = command("run in --target y", status=1).err
    assert "in, line 1: '2160-0' has values in 'mg/dl' and in 'μmol/l'" in error
    save("in", [first, first | {"code": 7}])
    assert "in, line 2: not a valid FHIR" in command("run in --target y", status=1).err
    assert (
        "save them in a file" in command("run - --target y", pipe=json.dumps(first), status=1).err
    )


def test_tables_are_merged_by_time_after_what_is_known_from_the_start(command):
    Path("ages").write_text("bed,age\n7,60\n")
    Path("vitals").write_text("bed,hour,bp\n7,0,120/80\n7,2,140/90\n")
    Path("labs").write_text("bed;hour;crp\n7;1;<0,5\n7;3;2,5\n")
    result = command("run vitals labs ages --target y --patient bed --time hour --state s")
    assert [row["time"] for row in result.rows] == ["", "0", "1", "2", "3"]
    chart = charts("s")["7"]
    assert (chart["age"], chart["bp (systolic) (mean)"], chart["crp (mean)"]) == (60, 130, 1.5)


def test_a_merged_table_is_read_as_it_is_alone(command):
    Path("vitals").write_text("bed,hour,hr\n7,0,80\n7,2,90\n")
    Path("labs").write_text("bed;hour;platelets\n7;1;265.000\n")
    line = "run vitals labs vitals --target y --patient bed --time hour --state s"
    assert "labs, line 2: '265.000' in column 'platelets' may be" in command(line, status=1).err
    assert len(command(f"{line} --decimal ,").rows) == 3
    assert charts("s")["7"]["platelets"] == 265_000


def test_each_test_of_a_long_table_is_a_column_of_its_own(command):
    rows = ["BP,120/80", "ICD,0389", "Dose,5 mg", "CRP,3 mg/l", "Note,x", "dose,7 mg", "y,"]
    Path("in").write_text("patient,time,test,value\n" + "".join(f"a,1,{row}\n" for row in rows))
    command(f"run in --target y {LONG} --nominal icd --ignore note --state s")
    chart = {name: value for name, value in charts("s")["a"].items() if "mean" not in name}
    assert chart == {"bp (systolic)": 120, "bp (diastolic)": 80, "icd": "0389", "dose": 7, "crp": 3}
