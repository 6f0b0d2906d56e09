"""`online-poss merge`."""

from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from online_poss.cli.messages import say
from online_poss.cli.paths import check_paths
from online_poss.decision.unwrap import has_pipeline
from online_poss.features import words
from online_poss.features.kinds import Nominal
from online_poss.features.values import show
from online_poss.io.checkpoint.state import State
from online_poss.io.checkpoint.state_file import read_saved
from online_poss.io.models import save
from online_poss.io.read.names import key_of
from online_poss.storage.container import dumps
from online_poss.stream.answers import features_of, labels_of, learner
from online_poss.stream.live import LiveStream


def merge(
    files: Annotated[list[Path], typer.Argument(help="Two or more files from --state or save.")],
    output: Annotated[Path, typer.Option(help="A new file for the merged model.")],
) -> None:
    """Pool coins, tables or logistic regressions that learned from different rows."""
    if len(files) < 2:
        raise ValueError("merging takes two or more files")
    check_paths({**{f"file {i}": path for i, path in enumerate(files, 1)}, "--output": output})
    if output.exists():
        raise ValueError(f"{output} exists, and is not overwritten; name a new file")
    models, targets, origins = [], set(), dict[bytes, Path]()
    for path in files:
        saved = read_saved(path)
        whole = saved.stream if isinstance(saved, State) else saved
        if isinstance(whole, LiveStream):
            targets.add(whole.target)
            if held := whole.summary()["held"]:
                say(f"{path}: its {held:,} held cases stay there, and are not merged")
            whole = whole.model
        if has_pipeline(whole):
            raise ValueError(f"{path} holds a pipeline, whose steps cannot be merged")
        model = learner(whole)
        if not hasattr(model, "merge"):
            raise ValueError(
                f"{path} holds a {type(model).__name__}; only coins, tables and logistic "
                "regressions can be merged"
            )
        twin = origins.setdefault(dumps(model), path)
        if twin != path and features_of(model):
            say(f"{twin} and {path} hold the same model; if it is a copy, its rows count twice")
        models.append(model)
    if len(targets) > 1:
        say(f"the models' targets have different names: {', '.join(sorted(map(show, targets)))}")
    _check_spellings(models)
    for path, model in zip(files[1:], models[1:], strict=True):
        try:
            models[0].merge(model)
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path}: {error}") from None
    save(models[0], output)
    say(f"merged {len(models)} models into {output}")


def _check_spellings(models: list[Any]) -> None:
    """Refuse models that spell one thing in two ways, since it would be merged as two things."""
    labels = [label for model in models for label in labels_of(model)]
    if all(words.truth(label) is not None for label in labels):
        _check_one_spelling("the labels", labels, words.truth)
    _check_one_spelling("the labels", labels, lambda label: words.label_key(words.fold(str(label))))
    features = [feature for model in models for feature in features_of(model)]
    names = [feature.name for feature in features]
    _check_one_spelling("the features", names, key_of)
    categories = [(f.name, c) for f in features if isinstance(f, Nominal) for c in f.categories]
    _check_one_spelling("the categories", categories, lambda c: (c[0], words.fold(str(c[1]))))


def _check_one_spelling(what: str, values: Iterable[Hashable], meaning: Any) -> None:
    first: dict[Hashable, Hashable] = {}
    for value in values:
        if (other := first.setdefault(meaning(value), value)) != value:
            raise ValueError(
                f"{what} {show(other)} and {show(value)} look like one thing, but would be "
                "merged as two; have the sites spell it alike"
            )
