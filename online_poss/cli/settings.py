"""From flags, and what was saved before, to the state that a run starts from."""

import dataclasses
from typing import Any

from online_poss.cli.messages import say
from online_poss.cli.models import (
    Contradiction,
    ModelFlags,
    prepare_model,
    require_same,
    warn_of_unheld_rates,
)
from online_poss.features.values import show
from online_poss.features.words import column_key, fold
from online_poss.io.checkpoint.state import State
from online_poss.io.read.labels import Labels
from online_poss.stream.answers import features_of, labels_of
from online_poss.stream.live import MAX_HELD, LiveStream


@dataclasses.dataclass(kw_only=True)
class Settings:
    """The flags that shape a stream. One that is not given keeps its saved value."""

    target: str | None
    id: str | None
    model: ModelFlags
    positive: str | None
    ignore: list[str]
    nominal: list[str]
    missing: list[str]
    encoding: str | None
    max_held: int | None
    extras: list[str] | None
    group: str | None
    learn: bool


def prepare(settings: Settings, saved: Any) -> State:
    """The state to run. It awaits the columns that the flags name for the first time."""
    if isinstance(saved, LiveStream):
        saved = State.start(saved)
    if isinstance(saved, State) and not settings.learn:
        saved.settle()
    try:
        return _prepare(settings, saved)
    except Contradiction:
        # A first attempt that stopped before its first row binds nobody to its mistakes.
        if isinstance(saved, State) and settings.learn and _is_blank(saved):
            return _prepare(settings, None)
        raise


def _is_blank(state: State) -> bool:
    model, has_rows = state.stream.model, any(batch.rows for batch in state.provisional)
    return not (has_rows or state.stream.events or labels_of(model) or features_of(model))


def _prepare(settings: Settings, saved: Any) -> State:
    old = saved if isinstance(saved, State) else None
    old_model = old.stream.model if old else saved
    if not settings.learn:
        warn_of_unheld_rates(settings.model, old_model)
    model = prepare_model(settings.model, old_model)
    target, case = _key(settings.target), _key(settings.id)
    named = {case} if case and not (old and old.columns.id == case) else set()
    ignore, nominal = _keys(settings.ignore), _keys(settings.nominal)
    options = _reporting(settings, model, ignore | (old.columns.ignored if old else set()), old)
    if settings.group and not (old and old.stream.group == options["group"]):
        named.add(column_key(settings.group))
    if old and settings.learn:
        state = _continue(old, model, settings, options)
    else:
        target = target or (old.columns.target if old else None)
        if not target:
            raise ValueError("name the column to predict with --target")
        state = _start(model, target, case, settings, old, options)
        named |= {target} if settings.learn else set()
    columns = state.columns
    columns.adopt(features_of(model), labels_of(model))
    if state.stream.positive is not None:
        columns.labels.expect(state.stream.positive)
    columns.group = _key(options["group"])
    columns.awaited = named | (ignore - columns.ignored) | (nominal - columns.nominal)
    columns.declare(ignore, nominal, set(map(fold, _items(settings.missing))))
    _set_encoding(state, settings.encoding)
    return state


def _reporting(flags: Settings, model: Any, ignored: set[str], old: State | None) -> dict[str, Any]:
    """The stream's options for further columns and for groups, which may change at any time."""
    extras, group = (old.stream.extras, old.stream.group) if old else (None, None)
    if flags.extras is not None:
        extras = [fold(name) for name in _items(flags.extras)]
    if flags.group is not None:  # as the model spells it, if it is from the library
        names = {column_key(str(feature.name)): feature.name for feature in features_of(model)}
        group = names.get(column_key(flags.group), column_key(flags.group)) or None
    is_ignored = group is not None and _key(group) in ignored
    return {"extras": extras, "group": group, "group_is_feature": not is_ignored}


def _start(
    model: Any,
    target: str,
    case: str | None,
    flags: Settings,
    old: State | None,
    options: dict[str, Any],
) -> State:
    """A new stream. If it only scores, it reads its input as the saved one does."""
    labels = old.columns.labels if old else Labels()
    labels.adopt(labels_of(model))
    inherited = old.stream.subject if old else None
    stream = LiveStream(
        model,
        target=target,
        id=case or (old.columns.id if old else None),
        positive=inherited if flags.positive is None else labels.find(flags.positive),
        max_held=flags.max_held or MAX_HELD,
        learn=flags.learn,
        **options,
    )
    state = State.start(stream)
    if old:
        state.columns.restore_flags(old.columns.export_flags())
        state.columns.restore(old.columns.export())
        state.encoding = old.encoding
    return state


def _continue(state: State, model: Any, flags: Settings, options: dict[str, Any]) -> State:
    columns, stream = state.columns, state.stream
    require_same("--target", _key(flags.target), columns.target)
    if columns.id is not None or _key(flags.id) in columns.familiar:
        require_same("--id", _key(flags.id), columns.id)
    if flags.positive is not None:
        require_same("--positive", columns.labels.find(flags.positive), stream.subject)
    columns.id = columns.id or _key(flags.id)
    state.stream = stream.with_options(
        model=model,
        target=columns.target,
        id=columns.id,
        max_held=flags.max_held or stream.max_held,
        **options,
    )
    return state


def _set_encoding(state: State, name: str | None) -> None:
    if name is None:
        if state.encoding:
            say(f"reading {state.encoding}, as this state did before; --encoding auto ends that")
        return
    encoding = None if name == "auto" else name
    state.encoding, state.recoded = encoding, encoding != state.encoding
    try:
        "".encode(encoding or "ascii")
    except LookupError:
        raise ValueError(f"--encoding {show(name)} is not one, such as utf-8 or cp1251") from None


def _key(name: Any) -> str | None:
    return None if name is None else column_key(str(name))


def _items(groups: list[str]) -> list[str]:
    return [item for group in groups for item in group.split(",") if item.strip()]


def _keys(names: list[str]) -> set[str]:
    return set(map(column_key, _items(names)))
