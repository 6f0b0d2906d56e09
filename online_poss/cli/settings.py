"""From flags, and what was saved before, to the state that a run starts from."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any

from online_poss.cli.flags import Flags, Words
from online_poss.cli.models import (
    Contradiction,
    prepare_model,
    require_same,
    upgrade_notice,
    warn_of_unheld_rates,
)
from online_poss.decision.unwrap import nominal_attributes_of
from online_poss.features.values import show
from online_poss.features.words import column_key, fold
from online_poss.io.checkpoint.state import State
from online_poss.io.checkpoint.state_file import StateFile, read_unsettled
from online_poss.io.read import fhir
from online_poss.io.read.labels import Labels
from online_poss.io.read.names import key_of
from online_poss.network.detector import PiNetwork
from online_poss.storage.migrations import FORMAT
from online_poss.stream.answers import features_of, forms_of, input_schema, labels_of, learner
from online_poss.stream.live import MAX_HELD, LiveStream
from online_poss.stream.patients.chart import mean_name
from online_poss.stream.patients.times import read_span


def open_state(
    flags: Flags, cleanup: contextlib.ExitStack, output: Path | None = None, is_fhir: bool = False
) -> tuple[State, StateFile | None]:
    """Return the state to run, and the file to save it in, which is locked until the cleanup."""
    path = flags.state
    if flags.no_learn and path is None:
        raise ValueError("--no-learn needs a model that has learned: give its file with --state")
    file = cleanup.enter_context(StateFile(path)) if path and not flags.no_learn else None
    has_saved = path and (flags.no_learn or path.exists())
    saved, version = read_unsettled(path) if path and has_saved else (None, FORMAT)
    if is_fhir:  # which has patients and times, though no flag may name them
        old = saved.columns if isinstance(saved, State) else saved
        patient = flags.patient or getattr(old, "patient", None) or fhir.PATIENT
        time = flags.time or getattr(old, "time", None) or fhir.TIME
        flags = dataclasses.replace(flags, patient=patient, time=time)
    state = _from_saved(flags, saved)
    upgrade_notice(state.stream.model, version)
    own = [old.path for old in saved.outputs] if isinstance(saved, State) else []
    if flags.no_learn and output and output.exists() and str(output.resolve()) in own:
        raise ValueError(f"{output} holds the answers of the state's own run; name another output")
    if path and flags.id:  # the labels may all come in a later file
        state.columns.awaited.discard(state.columns.target)
    return state, file


def _from_saved(flags: Flags, saved: Any) -> State:
    if isinstance(saved, LiveStream):
        saved = State.start(saved)
    if isinstance(saved, State) and flags.no_learn:
        saved.settle()
    try:
        return _prepare(flags, saved)
    except Contradiction:
        # A state that has taken no row yet is replaced, so that a mistyped flag can be corrected.
        if isinstance(saved, State) and not flags.no_learn and _is_blank(saved):
            return _prepare(flags, None)
        raise


def _is_blank(state: State) -> bool:
    model, has_rows = state.stream.model, any(batch.rows for batch in state.provisional)
    return not (has_rows or state.stream.events or labels_of(model) or features_of(model))


def _prepare(flags: Flags, saved: Any) -> State:
    """Return a state that awaits the columns which the flags name for the first time."""
    old = saved if isinstance(saved, State) else None
    old_model = old.stream.model if old else saved
    if flags.no_learn:
        warn_of_unheld_rates(flags, old_model)
    model = prepare_model(flags, old_model)
    target, case = key_of(flags.target), key_of(flags.id)
    named = {case} if case and not (old and old.columns.id == case) else set()
    ignore, nominal = _keys(flags.ignore), _keys(flags.nominal)
    options = _reporting(flags, model, ignore | (old.columns.ignored if old else set()), old)
    if flags.group and not (old and old.stream.group == options["group"]):
        named.add(column_key(flags.group))
    options |= _patients(flags, old)
    if old and not flags.no_learn:
        state = _continue(old, model, flags, options)
    else:
        target = target or (old.columns.target if old else None)
        if not target:
            raise ValueError("name the column to predict with --target")
        state = _start(model, target, case, flags, old, options)
        named |= set() if flags.no_learn else {target}
        named |= state.columns.roles - {target, state.columns.id}
    columns, schema = state.columns, input_schema(model)
    features = schema.features if schema else []
    means = {mean_name(feature.name) for feature in features if columns.patient}  # in no input
    features = [feature for feature in features if feature.name not in means]
    columns.adopt(features, labels_of(model), forms_of(model))
    if state.stream.positive is not None:
        columns.labels.expect(state.stream.positive)
    columns.group = key_of(options["group"])
    columns.awaited = named | (ignore - columns.ignored) | (nominal - columns.nominal)
    columns.awaited |= (keep_case := _keys(flags.keep_case)) - columns.keep_case
    for name in (ignore | nominal) & {columns.target, columns.id}:
        raise ValueError(f"column {show(name)} is the target or the id, and so not a feature")
    columns.declare(ignore, nominal, set(map(fold, _items(flags.missing))), keep_case)
    return state


def _reporting(flags: Flags, model: Any, ignored: set[str], old: State | None) -> dict[str, Any]:
    """Return the options for further columns, groups and checks, which may change at any time."""
    extras, group = (old.stream.extras, old.stream.group) if old else (None, None)
    if flags.extras is not None:
        extras = [fold(name) for name in _items(flags.extras)]
    if flags.group is not None:  # as the model spells it, if it is from the library
        names = {key_of(feature.name): feature.name for feature in features_of(model)}
        group = names.get(column_key(flags.group), column_key(flags.group)) or None
    is_ignored = group is not None and key_of(group) in ignored
    network = old.stream.network if old and flags.check_combinations is not False else None
    if flags.check_combinations and not network:
        if flags.no_learn:
            raise ValueError("--check-combinations needs a state that has learned with that flag")
        network = PiNetwork(nominal_attributes=nominal_attributes_of(learner(model)))
    if flags.check_combinations:  # which gives the reasons
        extras = [*(extras or ()), "unfamiliar"]
    options = {"extras": extras, "group": group, "group_is_feature": not is_ignored}
    return options | {"network": network}


def _patients(flags: Flags, old: State | None) -> dict[str, Any]:
    """Return the options for patients over time. A state that learns must keep its own."""
    long = None if flags.long is None else tuple(map(column_key, flags.long.split(",")))
    given = {"patient": key_of(flags.patient), "time": key_of(flags.time), "long": long}
    saved = {name: getattr(old.columns, name) for name in given} if old else {}
    given |= {"outcome": flags.outcome, "horizon": flags.horizon}
    given = {name: value for name, value in given.items() if value is not None}
    if old is None:
        return given
    saved |= {"outcome": old.stream.outcome, "horizon": old.stream.horizon}
    if flags.no_learn:
        return saved | given
    horizons = flags.horizon, saved["horizon"]
    if all(horizons) and len(set(map(read_span, horizons))) == 1:  # such as 6h and 360min
        del given["horizon"]
    for name, value in given.items():
        require_same(f"--{name}", value, saved[name])
    return saved


def _start(
    model: Any,
    target: str,
    case: str | None,
    flags: Flags,
    old: State | None,
    options: dict[str, Any],
) -> State:
    """Return a new state. If it only scores, it reads its input as the saved one does."""
    labels = old.columns.labels if old else Labels()
    labels.keep_case |= target in _keys(flags.keep_case)
    labels.adopt(labels_of(model))
    inherited = old.stream.subject if old else None
    stream = LiveStream(
        model,
        target=target,
        id=case or (old.columns.id if old else None),
        positive=inherited if flags.positive is None else labels.find(flags.positive),
        max_held=flags.max_held or MAX_HELD,
        learn=not flags.no_learn,
        **options,
    )
    state = State.start(stream)
    if old:
        state.columns.restore_flags(old.columns.export_flags())
        state.columns.restore(old.columns.export())
        state.encoding = old.encoding
        stream.exclude_learned_stays(old.stream)
    return state


def _continue(state: State, model: Any, flags: Flags, options: dict[str, Any]) -> State:
    columns, stream = state.columns, state.stream
    require_same("--target", key_of(flags.target), columns.target)
    if columns.id is not None or key_of(flags.id) in columns.familiar:
        require_same("--id", key_of(flags.id), columns.id)
    if flags.positive is not None:
        require_same("--positive", columns.labels.find(flags.positive), stream.subject)
    columns.id = columns.id or key_of(flags.id)
    state.stream = stream.with_options(
        model=model,
        target=columns.target,
        id=columns.id,
        max_held=flags.max_held or stream.max_held,
        **options,
    )
    return state


def _items(groups: Words) -> list[str]:
    return [item for group in groups or [] for item in group.split(",") if item.strip()]


def _keys(names: Words) -> set[str]:
    return set(map(column_key, _items(names)))
