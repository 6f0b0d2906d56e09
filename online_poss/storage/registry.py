"""The classes that a saved file can name, and those that the command's `--model` can."""

from typing import Any

from online_poss.features.values import show

CLASSES: dict[str, type] = {}  # by the name of the class
MODEL_NAMES: dict[str, type] = {}  # by the name that `--model` takes


def register(kind: type, model_name: str | None = None) -> None:
    """Let files hold a class under its own name, and let `--model` choose it by `model_name`.

    A class may be defined again by its own module, as happens in a notebook.
    """
    for taken in CLASSES.get(kind.__name__), MODEL_NAMES.get(model_name or ""):
        if taken and (taken.__module__, taken.__name__) != (kind.__module__, kind.__name__):
            raise ValueError(
                f"{kind.__name__} needs a class name and a model_name of its own; "
                f"{taken.__module__}.{taken.__name__} has one of them already"
            )
    CLASSES[kind.__name__] = kind
    if model_name:
        MODEL_NAMES[model_name] = kind


def is_registered(kind: type) -> bool:
    """Return whether files can hold a class. A mere subclass would come back as its parent."""
    return CLASSES.get(kind.__name__) is kind


def model_class(name: str) -> Any:
    """Return the class that a file calls by this name. Nothing is imported to find it."""
    if name not in CLASSES:
        raise ValueError(
            f"it holds a {show(name)}, which this version of online_poss does not know; "
            "if the class is your own, import it first"
        )
    return CLASSES[name]
