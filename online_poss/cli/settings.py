"""From flags, and what was saved before, to the state that a run starts from."""

import dataclasses
import enum
import inspect
import json
from typing import Any

from online_poss.features.values import show
from online_poss.features.words import column_key
from online_poss.io.labels import Labels
from online_poss.io.state import State
from online_poss.storage.codec import model_class
from online_poss.stream.answers import core, features_of, is_regressor, labels_of
from online_poss.stream.live import MAX_HELD, LiveStream
from online_poss.wrappers.abstain import Abstain


class Model(enum.StrEnum):
    LogisticRegression = "logistic"
    TableClassifier = "table"
    Coin = "coin"
    PiTreeClassifier = "tree"
    PiForestClassifier = "forest"
    PiTreeRegressor = "regression-tree"


@dataclasses.dataclass(kw_only=True)
class Settings:
    """The flags that shape a stream. One that is not given keeps its saved value."""

    target: str | None
    id: str | None
    model: Model | None
    options: list[str]
    positive: str | None
    ignore: list[str]
    nominal: list[str]
    limits: dict[str, float]
    max_held: int | None
    learn: bool


class _Contradiction(ValueError):
    """A flag disagrees with the saved state."""


def prepare(settings: Settings, saved: Any) -> tuple[State, set[str]]:
    """The state to run, and the columns that the flags name for the first time."""
    if isinstance(saved, LiveStream):
        saved = State.start(saved)
    try:
        return _prepare(settings, saved)
    except _Contradiction:
        # A first attempt that stopped before its first row binds nobody to its mistakes.
        if isinstance(saved, State) and settings.learn and _is_blank(saved):
            return _prepare(settings, None)
        raise


def _is_blank(state: State) -> bool:
    model = state.stream.model
    return not (state.stream.summary()["events"] or labels_of(model) or features_of(model))


def _prepare(settings: Settings, saved: Any) -> tuple[State, set[str]]:
    old = saved if isinstance(saved, State) else None
    model = _model(settings, old.stream.model if old else saved)
    target, case = _key(settings.target), _key(settings.id)
    named = {case} if case and not (old and old.columns.id == case) else set()
    if old and settings.learn:
        state = _continue(old, model, settings)
    else:
        target = target or (old.columns.target if old else None)
        if not target:
            raise ValueError("name the column to predict with --target")
        state = _start(model, target, case, settings, old)
        named |= {target} if settings.learn else set()
    columns = state.columns
    columns.adopt(features_of(model), labels_of(model))
    if state.stream.positive is not None:
        columns.labels.expect(state.stream.positive)
    ignore, nominal = _keys(settings.ignore), _keys(settings.nominal)
    named |= (ignore - columns.ignored) | (nominal - columns.nominal)
    columns.declare(ignore, nominal)
    return state, named


def _start(model: Any, target: str, case: str | None, flags: Settings, old: State | None) -> State:
    """A new stream. If it only scores, it reads its input as the saved one does."""
    labels = old.columns.labels if old else Labels()
    labels.adopt(labels_of(model))
    inherited = old.stream._task.positive if old else None
    stream = LiveStream(
        model,
        target=target,
        id=case or (old.columns.id if old else None),
        positive=inherited if flags.positive is None else labels.find(flags.positive),
        max_held=flags.max_held or MAX_HELD,
        learn=flags.learn,
    )
    state = State.start(stream)
    if old:
        state.columns.restore(old.columns.export())
    return state


def _continue(state: State, model: Any, flags: Settings) -> State:
    columns, stream = state.columns, state.stream
    _require_same("--target", _key(flags.target), columns.target)
    if columns.id is not None or _key(flags.id) in columns.familiar:
        _require_same("--id", _key(flags.id), columns.id)
    if flags.positive is not None:
        _require_same("--positive", columns.labels.find(flags.positive), stream._task.positive)
    columns.id = columns.id or _key(flags.id)
    state.stream = stream._with(
        model=model,
        target=columns.target,
        id=columns.id,
        max_held=flags.max_held or stream.max_held,
    )
    return state


def _model(flags: Settings, saved: Any) -> Any:
    """The saved model, if the flags agree with it, or else a new one."""
    if saved is None:
        kind = model_class((flags.model or Model.LogisticRegression).name)
        # The same command must give the same answers.
        seed = {"seed": 0} if "seed" in inspect.signature(kind).parameters else {}
        model = kind(**seed | _options(flags.options, kind))
    else:
        model, inner = saved, core(saved)
        names = {choice.name: choice.value for choice in Model}
        name = type(inner).__name__
        _require_same("--model", flags.model and flags.model.value, names.get(name, name))
        for option, value in _options(flags.options, type(inner)).items():
            _require_same(f"--option {option}", value, inner._options()[option], given=True)
    if not flags.limits:
        return model
    if is_regressor(core(model)):
        raise ValueError("a regression tree does not abstain; read its interval instead")
    abstaining = Abstain(core(model), **flags.limits)
    return model if abstaining._options() == model._options() else abstaining


def _options(pairs: list[str], kind: type) -> dict[str, Any]:
    allowed = set(inspect.signature(kind).parameters) - {"nominal_attributes", "model"}
    options = {}
    for pair in pairs:
        name, equals, text = (part.strip() for part in pair.partition("="))
        name = name.replace("-", "_")
        if name == "nominal_attributes":
            raise ValueError("mark a column as nominal with --nominal COLUMN")
        if not equals or name not in allowed:
            raise ValueError(
                f"--option takes NAME=VALUE, where NAME is one of {', '.join(sorted(allowed))}; "
                f"got {show(pair)}"
            )
        value = _value(text)
        if isinstance(value, dict):  # a prior, by label
            value = {Labels().find(label): count for label, count in value.items()}
        options[name] = value
    return options


def _value(text: str) -> Any:
    words = {"none": None, "true": True, "false": False}
    for read in (json.loads, float, lambda text: words[text.lower()]):
        try:
            return read(text)
        except (ValueError, KeyError):
            continue
    return text


def _require_same(flag: str, value: Any, saved: Any, *, given: bool = False) -> None:
    if (given or value is not None) and value != saved:
        raise _Contradiction(
            f"{flag} is {show(value)}, but the state was made with {show(saved)}; "
            "leave it out, or start a new state"
        )


def _key(name: str | None) -> str | None:
    return None if name is None else column_key(name)


def _keys(names: list[str]) -> set[str]:
    return {column_key(name) for group in names for name in group.split(",")} - {""}
