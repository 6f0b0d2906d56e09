"""Answers as CSV or JSON Lines, and a file of them that can be taken up again after a crash."""

import dataclasses
import json
import math
import os
import re
import zlib
from collections.abc import Hashable
from pathlib import Path
from typing import Any, BinaryIO

from online_poss.io.labels import Labels
from online_poss.storage.disk import blame, sync_folder
from online_poss.stream.answers import Answer
from online_poss.stream.live import LiveStream
from online_poss.wrappers.abstain import Abstain

MAX_RECEIPTS = 1_000
DECISIONS = {None: "predict", "epistemic": "abstain_epistemic", "aleatoric": "abstain_aleatoric"}

_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?$)\s*[=+\-@＝＋－＠]|[\t\r]")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def columns_of(stream: LiveStream) -> list[str]:
    """The names of an answer's columns, in order."""
    case = [] if stream.id is None else ["id"]
    decision = ["decision"] if isinstance(stream.model, Abstain) else []
    return ["event", *case, "prediction", *stream._task.fields, *decision]


class CsvFormat:
    """One line for each answer, with every digit of its numbers."""

    def __init__(self, stream: LiveStream, labels: Labels) -> None:
        columns = columns_of(stream)
        self.header = self.layout = ",".join(columns) + "\n"
        self._has_id, self._decides = "id" in columns, "decision" in columns
        self._labels = labels
        self._numeric = "lower" in columns
        self._cells: dict[Hashable, str] = {None: ""}

    def line(self, answer: Answer) -> str:
        event, case, prediction, (a, b, c, d), reason = answer
        cell = self._cells.get(prediction)
        if cell is None:
            cell = self._prediction(prediction)
        if self._has_id:
            cell = f"{_csv_text(str(case or ''))},{cell}"
        if self._decides:
            return f"{event},{cell},{a!r},{b!r},{c!r},{d!r},{DECISIONS[reason]}\n"
        return f"{event},{cell},{a!r},{b!r},{c!r},{d!r}\n"

    def _prediction(self, prediction: Any) -> str:
        if self._numeric:
            return repr(prediction)
        cell = _csv_text(self._labels.spell(prediction))
        if prediction in self._labels.spellings:
            self._cells[prediction] = cell
        return cell


class JsonFormat:
    """One object for each answer. JSON has no infinity, so what is unbounded is null."""

    header = ""

    def __init__(self, stream: LiveStream, labels: Labels) -> None:
        self._columns = columns_of(stream)
        self.layout = json.dumps(self._columns)
        self._labels = labels

    def line(self, answer: Answer) -> str:
        event, case, prediction, uncertainty, reason = answer
        if not isinstance(prediction, int | float | None):
            prediction = self._labels.spell(prediction)
        parts = [part if math.isfinite(part) else None for part in uncertainty]
        values = [event, *[case] * ("id" in self._columns), prediction, *parts, DECISIONS[reason]]
        return json.dumps(dict(zip(self._columns, values, strict=False))) + "\n"


def _csv_text(text: str) -> str:
    """Text that a spreadsheet will neither split nor take for a formula."""
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


@dataclasses.dataclass
class Receipt:
    """What an output file held at the last checkpoint.

    Attributes
    ----------
    layout
        Its format and columns.
    size, checksum
        How many bytes, and their CRC-32.
    owed
        Later answers from the journal, which may or may not have reached the file.
    """

    path: str
    layout: str
    size: int = 0
    checksum: int = 0
    owed: str = ""


class Sink:
    """Where answers go. With a receipt, it is a file whose bytes are accounted for."""

    def __init__(self, file: BinaryIO, name: str, receipt: Receipt | None = None) -> None:
        self.receipt = receipt
        self._file, self._name = file, name

    def write(self, text: str) -> None:
        data = text.encode(errors="backslashreplace")
        with blame(self._name):
            rest = memoryview(data)
            while rest:  # an unbuffered file may take only a part
                rest = rest[self._file.write(rest) :]
            self._file.flush()
        if self.receipt:
            self.receipt.size += len(data)
            self.receipt.checksum = zlib.crc32(data, self.receipt.checksum)

    def sync(self) -> None:
        """Have the answers on disk before a checkpoint says that they are."""
        if self.receipt:
            with blame(self._name):
                os.fsync(self._file.fileno())


def find_receipt(path: Path, header: str, layout: str, receipts: list[Receipt]) -> Receipt | None:
    """The receipt of a file to go on with; None if the file is to be written from its start."""
    if not receipts or not path.is_file():
        return None
    here = str(path.resolve())
    for receipt in reversed(receipts):
        # A file that has moved is known by its answers. A bare header could be anybody's.
        if (receipt.path == here or receipt.size > len(layout)) and _starts_as(path, receipt):
            if receipt.layout != layout:
                raise ValueError(f"{path} has another format or other columns; name a new output")
            return receipt
    if path.stat().st_size > len(header) or not header.encode().startswith(path.read_bytes()):
        raise ValueError(
            f"{path} does not hold the answers that this state wrote, so it is left as it is; "
            "move it away, or name another output"
        )
    return None


def resume(file: BinaryIO, path: Path, receipt: Receipt, header: str) -> Sink:
    """Cut a file back to its receipt, and add what is owed to it."""
    receipt.path = str(path.resolve())
    sink = Sink(file, str(path), receipt)
    with blame(path):
        file.truncate(receipt.size)
    sync_folder(path.resolve().parent)
    sink.write((header if receipt.size == 0 else "") + receipt.owed)
    receipt.owed = ""
    return sink


def _starts_as(path: Path, receipt: Receipt) -> bool:
    checksum, left = 0, receipt.size
    if path.stat().st_size < left:
        return False
    with path.open("rb") as file:
        while left and (chunk := file.read(min(left, 2**20))):
            checksum, left = zlib.crc32(chunk, checksum), left - len(chunk)
    return checksum == receipt.checksum
