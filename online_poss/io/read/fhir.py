"""FHIR Observation resources, as rows of one measurement each."""

import collections
import contextlib
import gzip
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from online_poss.features.values import show

PATIENT, TIME = "patient", "time"  # the names of the two columns, unless flags give others
_OBSERVATION = re.compile(r'"resourceType"\s*:\s*"Observation"')
_VOID = ("cancelled", "entered-in-error")
_TIMES = ("effectiveDateTime", "effectiveInstant")
_HEAD = 2**18  # bytes, which leaves room for thousands of outcomes before the first Observation

Resource = dict[str, Any]


def has_observation(text: str) -> bool:
    return _OBSERVATION.search(text) is not None


def is_fhir(path: Path | None) -> bool:
    """Return whether a file starts as JSON with Observations. A pipe is not touched."""
    if path is None or not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD)
    with contextlib.suppress(OSError, EOFError, zlib.error), gzip.open(path) as packed:
        head = packed.read(_HEAD)
    text = head.replace(b"\0", b"").decode("ascii", errors="ignore").lstrip()
    return text.startswith("{") and has_observation(text)


def patient_key(reference: str) -> str:
    """Return "a" for "Patient/a", "https://host/Patient/a/_history/2" and "urn:uuid:a"."""
    key = reference.strip().partition("/_history/")[0].rpartition("Patient/")[2]
    return key.removeprefix("urn:uuid:")


def rows(
    line: str, patient: str, time: str, set_aside: collections.Counter[str]
) -> list[dict[str, str]]:
    """Return a row for each measurement in a line, and count the resources that give none."""
    try:
        resource = json.loads(line, parse_float=str, parse_int=str)
        is_bundle = resource["resourceType"] == "Bundle"
        resources = [entry["resource"] for entry in resource["entry"]] if is_bundle else [resource]
        return [
            {patient: str(subject), time: moment, str(code): str(value)}
            for one in resources
            for subject, moment, code, value in _measurements(one, set_aside)
        ]
    except (json.JSONDecodeError, RecursionError):
        raise ValueError(f"not valid JSON: {show(line)}") from None
    except (AttributeError, LookupError, TypeError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else "a field has a wrong type"
        raise ValueError(f"not a valid FHIR resource: {problem}") from None


def _measurements(
    resource: Resource, set_aside: collections.Counter[str]
) -> Iterator[tuple[str, str, str, str]]:
    """Yield the patient, time, code and value of each measurement. The time may be empty."""
    subject = resource.get("subject") or {}
    patient = patient_key(subject.get("reference") or "")
    patient = patient or (subject.get("identifier") or {}).get("value", "")
    if resource["resourceType"] != "Observation":
        set_aside["not an Observation"] += 1
    elif resource.get("status") in _VOID:
        set_aside["cancelled or entered in error"] += 1
    elif not patient:
        set_aside["without a subject"] += 1
    else:
        period = resource.get("effectivePeriod") or {}  # a result is not known before its end
        times = [*map(resource.get, _TIMES), period.get("end"), period.get("start")]
        time = next(filter(None, [*times, resource.get("issued")]), "")
        if len(time) <= len("YYYY-MM-DD"):  # other times have a zone, so a day needs one too
            time = f"{time}T23:59:59Z" if time.count("-") == 2 else ""
        parts = [resource, *resource.get("component", ())]
        values = [(part["code"], value) for part in parts if (value := _value(part))]
        set_aside["without a value that can be read"] += not values
        for code, value in values:
            yield patient, time, _code(code), value


def _code(concept: Resource) -> str:
    """Return a test's code, LOINC's if there are several. Its display name varies by sender."""
    codings = sorted(concept.get("coding", ()), key=lambda c: "loinc" not in c.get("system", ""))
    return next((coding["code"] for coding in codings if "code" in coding), None) or concept["text"]


def _value(part: Resource) -> str | None:
    """Return the value as a laboratory would write it in a table."""
    if (quantity := part.get("valueQuantity") or {}).get("value") is not None:
        unit = quantity.get("code") or quantity.get("unit")
        return f"{quantity.get('comparator', '')}{quantity['value']}" + f" [{unit}]" * bool(unit)
    if concept := part.get("valueCodeableConcept"):
        names = [coding.get("display") for coding in concept.get("coding", ())]
        return next(filter(None, [*names, concept.get("text")]), None) or f"code {_code(concept)}"
    if ratio := part.get("valueRatio"):
        return f"{ratio['numerator']['value']}:{ratio['denominator']['value']}"
    values = (part.get(f"value{kind}") for kind in ("String", "Boolean", "Integer"))
    return next((str(value) for value in values if value is not None), None)
