"""From flags, and what was saved before, to the model that a run starts with."""

import inspect
import json
from typing import Any

from online_poss.base.persistent import options_of
from online_poss.cli.flags import DEFAULT_MODEL, Flags
from online_poss.cli.messages import say
from online_poss.counting.coin import Coin
from online_poss.decision.abstain import Abstain
from online_poss.decision.threshold import Threshold
from online_poss.ensemble.pairwise import Pairwise
from online_poss.features.values import show
from online_poss.io.checkpoint.state import State
from online_poss.io.read.labels import Labels
from online_poss.storage.registry import MODEL_NAMES
from online_poss.stream.answers import core, is_regressor, learner

# Options that format 1 did not have. Each has the value that such an old model opens with, and the
# default of a new model as --option spells it.
_SAFEGUARDS = {"extrapolate": (True, "false"), "softness": (0, "1")}


class Contradiction(ValueError):
    """A flag disagrees with the saved state."""


def require_same(flag: str, value: Any, saved: Any, *, given: bool = False) -> None:
    """Refuse a flag that differs from its saved value. None means absent, unless it is `given`."""
    if (given or value is not None) and value != saved:
        raise Contradiction(
            f"{flag} is {show(value)}, but the state was made with {show(saved)}; "
            "leave it out, or start a new state"
        )


def prepare_model(flags: Flags, saved: Any) -> Any:
    """Return the saved model if the flags agree with it, or a new model if none is saved."""
    if saved is None:
        kind = MODEL_NAMES[flags.model or DEFAULT_MODEL]
        # The same command must give the same answers.
        seed = {"seed": 0} if "seed" in inspect.signature(kind).parameters else {}
        model = kind(**seed | _options(flags.option or [], kind))
    else:
        model = saved
        _check_or_change(learner(saved), flags)
    if is_regressor(model) and (flags.limits or flags.cutoff):
        raise ValueError("a regression tree neither abstains nor flags; read its interval instead")
    if len(flags.cutoff) == 2:
        raise ValueError("give either --risk or --sensitivity, which moves the risk by itself")
    if flags.cutoff:
        Threshold(Coin(), **flags.cutoff)  # refuses a bad value before any reading
    if not flags.limits:
        return model
    abstaining = Abstain(_answering(model), **flags.limits)
    return model if options_of(abstaining) == options_of(model) else abstaining


def add_threshold(state: State, flags: Flags, first_label: str | None) -> None:
    """Apply --risk or --sensitivity, now that the top of the input has shown the positive class."""
    stream, labels, inner = state.stream, state.columns.labels, core(state.stream.model)
    if not flags.cutoff:
        return
    if isinstance(inner, Threshold):
        if any(getattr(inner, name) != value for name, value in flags.cutoff.items()):
            inner.mutate(flags.cutoff)
        return
    if first_label is not None:
        stream.expect_labels([labels.find(first_label)])
    if (positive := stream.subject) is None:
        raise ValueError(f"--{next(iter(flags.cutoff))} needs the class to flag: give --positive")
    labels.expect(positive)
    model: Any = Threshold(_answering(stream.model), label=positive, **flags.cutoff)
    if type(stream.model) is Abstain:
        model = Abstain(**options_of(stream.model) | {"model": model})
    state.stream = stream.with_options(model=model, positive=positive)


def upgrade_notice(model: Any, version: int) -> None:
    """Say which safeguards a model from format 1 lacks, and how to turn them on."""
    options = options_of(_option_holder(learner(model)))
    lacking = [
        f"--option {name}={new}"
        for name, (old, new) in _SAFEGUARDS.items()
        if name in options and options[name] == old
    ]
    if version == 1 and lacking:
        say(
            "this model is from an earlier version, and answers as it did, even about values "
            f"unlike any that it has seen. To have it doubt those, give {' '.join(lacking)} once"
        )


def warn_of_unheld_rates(flags: Flags, saved: Any) -> None:
    """Warn of a rate that a run cannot hold, because it scores outcomes without learning."""
    rates = [
        ("--sensitivity", flags.sensitivity, getattr(core(saved), "sensitivity", None)),
        ("--max-error", flags.max_error, getattr(saved, "max_error", None)),
    ]
    for flag, rate, held in rates:
        if rate is not None and held is None:
            say(
                f"{flag} needs outcomes to steer by, and this state has gathered none for it; "
                "with --no-learn, every case is flagged or referred. Give it to a run that learns"
            )


def _check_or_change(model: Any, flags: Flags) -> None:
    """Refuse flags that contradict a saved model. Only its safeguards may be changed."""
    names = {kind: name for name, kind in MODEL_NAMES.items()}
    name = names.get(type(model), type(model).__name__)
    require_same("--model", flags.model and flags.model.value, name)
    holder = _option_holder(model)
    saved, changes = options_of(holder), {}
    for option, value in _options(flags.option or [], type(holder)).items():
        if option not in _SAFEGUARDS:
            require_same(f"--option {option}", value, saved[option], given=True)
        elif value != saved[option]:
            changes[option] = value
    if changes:
        model.mutate(changes if holder is model else {"model": changes})


def _answering(model: Any) -> Any:
    """Return a model without the `Abstain` around it. Unlike `core`, this keeps a pipeline."""
    return _answering(model.model) if type(model) is Abstain else model


def _option_holder(model: Any) -> Any:
    return model.model if isinstance(model, Pairwise) else model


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
