"""The flags that shape a stream. A command that takes them is a function of one dataclass."""

import dataclasses
import enum
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from online_poss.storage.registry import MODEL_NAMES
from online_poss.stream.live import MAX_HELD

DEFAULT_MODEL = "logistic"

Model = enum.StrEnum("Model", {name: name for name in [DEFAULT_MODEL, *sorted(MODEL_NAMES)]})  # type: ignore[misc]
Words = list[str] | None  # the values of a flag that may be repeated


def flag(panel: str, help: str, *names: str, metavar: str | None = None, **more: Any) -> Any:
    """Return a flag's description, for a panel of the help page."""
    return typer.Option(
        *names, help=help, rich_help_panel=panel, metavar=metavar, show_default=False, **more
    )


def _column(help: str, *names: str) -> Any:
    return flag("Input", help, *names, metavar="COLUMN")


def _limit(help: str) -> Any:
    return flag("Decisions", help, metavar="SHARE")


@dataclasses.dataclass(kw_only=True)
class Flags:
    """The flags of both `run` and `serve`. One that is not given keeps its saved value."""

    target: Annotated[str | None, _column("The column to predict.")] = None
    id: Annotated[str | None, _column("The case's id, for labels that come later.", "--id")] = None
    ignore: Annotated[Words, _column("A column to leave out. Repeatable.")] = None
    nominal: Annotated[Words, _column("A column of numeric codes. Repeatable.")] = None
    keep_case: Annotated[Words, _column("A column in which Aa and AA differ. Repeatable.")] = None
    missing: Annotated[
        Words, flag("Input", "Further codes for a missing value, such as 9999,-1.", metavar="CODES")
    ] = None
    patient: Annotated[
        str | None, flag("Patients", "The key of the patient, or of the stay.", metavar="COLUMN")
    ] = None
    time: Annotated[
        str | None, flag("Patients", "A row's time: a number, or a date.", metavar="COLUMN")
    ] = None
    outcome: Annotated[
        Literal["stay", "row"] | None,
        flag("Patients", "Is the target how the stay ends (the default), or each row's own?"),
    ] = None
    horizon: Annotated[
        str | None, flag("Patients", "Forecast events this far ahead, such as 6h.", metavar="TIME")
    ] = None
    long: Annotated[
        str | None, flag("Patients", "The columns of a test and its result.", metavar="NAME,VALUE")
    ] = None
    model: Annotated[
        Model | None,
        flag("Model", f"One of {', '.join(Model)}. The first is the default.", metavar="NAME"),
    ] = None
    option: Annotated[
        Words,
        flag("Model", "A model option, such as half_life=500. Repeatable.", metavar="NAME=VALUE"),
    ] = None
    positive: Annotated[
        str | None, flag("Model", "The class that all quadruples are about.", metavar="LABEL")
    ] = None
    state: Annotated[
        Path | None, flag("Model", "Keep the model and the progress here, and resume from it.")
    ] = None
    no_learn: Annotated[
        bool, flag("Model", "Score with the model in --state, and leave it as it is.", "--no-learn")
    ] = False
    max_held: Annotated[
        int | None, flag("Model", f"Cases that may await a label; by default {MAX_HELD:,}.", min=1)
    ] = None
    risk: Annotated[float | None, _limit("Flag the positive class from this probability.")] = None
    sensitivity: Annotated[float | None, _limit("Or flag this share of its cases.")] = None
    max_error: Annotated[float | None, _limit("Abstain so as to hold this error rate.")] = None
    max_total: Annotated[float | None, _limit("Abstain above this total uncertainty.")] = None
    max_epistemic: Annotated[float | None, _limit("Abstain above this lack of knowledge.")] = None
    max_aleatoric: Annotated[float | None, _limit("Abstain above this much chance.")] = None
    rejection_rate: Annotated[float | None, _limit("Abstain on this share of the cases.")] = None
    check_combinations: Annotated[
        bool | None, flag("Model", "Give no sure answer where values do not fit together.")
    ] = None
    extras: Annotated[
        Words,
        flag("Output", "More columns: probability,interval,unfamiliar.", "--with", metavar="NAMES"),
    ] = None
    group: Annotated[
        str | None, flag("Output", "Also score by this column's values.", metavar="COLUMN")
    ] = None

    @property
    def limits(self) -> dict[str, float]:
        """The options of an `Abstain` that were given."""
        return self._given(
            "max_total", "max_epistemic", "max_aleatoric", "rejection_rate", "max_error"
        )

    @property
    def cutoff(self) -> dict[str, float]:
        """The options of a `Threshold` that were given."""
        return self._given("risk", "sensitivity")

    def _given(self, *names: str) -> dict[str, float]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


def as_command(function: Callable[[Any], None]) -> Callable[..., None]:
    """Return a command for Typer, whose flags are the fields of the function's one argument."""
    kind = inspect.get_annotations(function)["flags"]

    def command(**flags: Any) -> None:
        function(kind(**flags))

    command.__name__, command.__doc__ = function.__name__, function.__doc__
    command.__signature__ = inspect.signature(kind)  # type: ignore[attr-defined]
    return command
