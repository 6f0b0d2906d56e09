"""River's pipelines as plain data, and back, without running code from a file.

A file can name only the classes and functions that are listed here, and loading imports only their
modules. It makes containers and blank River objects, and fills them in. None of what is listed
reads files, evaluates text or looks up a name of the file's choice, so nothing else can be reached.
"""

import collections
import copy
import functools
import importlib
import operator
import random
import types
from typing import Any

from online_poss.features.values import show
from online_poss.storage.registry import is_registered

# River's transformers and what they are made of.
_MODULES = (
    "river._river_rust.stats.",
    "river.anomaly.",
    "river.compose.",
    "river.feature_extraction.",
    "river.feature_selection.",
    "river.preprocessing.",
    "river.proba.",
    "river.stats.",
    "river.tree.padded.",
    "river.utils.rolling.",
    "river.utils.sorted_window.",
)
_TEXT_FUNCTIONS = "river.feature_extraction.vectorize"  # the only module whose functions are kept
_METHODS = {"_rand_gauss", "_rand_weights_for_feature", "_random_weights"}  # of random projections
_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_CONTAINERS = (
    collections.Counter,
    collections.OrderedDict,
    collections.defaultdict,
    collections.deque,
    functools.partial,
    operator.itemgetter,
    random.Random,
    range,
)
_FACTORIES = (*_SEQUENCES.values(), bool, dict, float, int, str, str.lower, copy.deepcopy)
_STANDARD: dict[str, Any] = {item.__qualname__: item for item in (*_CONTAINERS, *_FACTORIES)}


def is_from_river(value: Any) -> bool:
    """Return whether a value is one of the River objects that files can hold."""
    return f"{type(value).__module__}.".startswith(_MODULES)


def flatten(value: Any, seen: dict[int, tuple[int, Any]]) -> Any:
    """Return a River object as nested lists, each of which starts with what it stands for.

    `seen` numbers the objects so far, so that one that occurs twice is saved once. It also keeps
    them alive, so that no two have the same id.
    """
    kind = type(value)
    if kind in _SEQUENCES.values():
        return [kind.__name__, [flatten(item, seen) for item in value]]
    if kind is dict:
        return ["dict", [[flatten(key, seen), flatten(item, seen)] for key, item in value.items()]]
    if kind is types.MethodType and value.__name__ in _METHODS:
        return ["method", flatten(value.__self__, seen), value.__name__]
    if callable(value) and hasattr(value, "__qualname__"):
        return ["name", _name_of(value)]
    if not (kind in _CONTAINERS or is_from_river(value) or is_registered(kind)):
        return value  # the codec writes it, or refuses it
    if id(value) in seen:
        return ["same", seen[id(value)][0]]
    seen[id(value)] = len(seen), value
    if is_registered(kind):
        return ["model", value]
    reduced: Any = (*value.__reduce_ex__(4), None, None, None)
    make, arguments, state, items, pairs = reduced[:5]
    parts = arguments if make is kind else arguments[1:], state, [*(items or ())], [*(pairs or ())]
    return ["object", _name_of(kind), *(flatten(part, seen) for part in parts)]


def rebuild(data: Any, seen: list[Any]) -> Any:
    """Return the object that `flatten` was given. `seen` collects the objects so far."""
    if type(data) is not list:
        return data
    match data:
        case [str(tag), items] if tag in _SEQUENCES:
            return _SEQUENCES[tag](rebuild(item, seen) for item in items)
        case ["dict", pairs]:
            return {rebuild(key, seen): rebuild(item, seen) for key, item in pairs}
        case ["method", owner, name] if name in _METHODS:
            return getattr(rebuild(owner, seen), name)
        case ["name", name]:
            return _find(name)
        case ["same", number]:
            return seen[number]
        case ["model", model]:
            seen.append(model)
            return model
        case ["object", name, *parts]:
            return _build(_find(name), seen, *parts)
    raise ValueError(f"it holds a part of a pipeline that is not allowed: {show(data[:1])}")


def _build(kind: Any, seen: list[Any], arguments: Any, state: Any, items: Any, pairs: Any) -> Any:
    number = len(seen)
    seen.append(None)
    if kind in _CONTAINERS:
        built = kind(*rebuild(arguments, seen))
    elif isinstance(kind, type) and kind not in _FACTORIES:
        built = kind.__new__(kind, *rebuild(arguments, seen))
    else:
        raise ValueError(f"it asks for a call of {kind.__qualname__}, which is not allowed")
    seen[number] = built
    if (state := rebuild(state, seen)) is not None:
        if hasattr(kind, "__setstate__"):
            kind.__setstate__(built, state)
        else:
            vars(built).update(state)
    for item in rebuild(items, seen):
        kind.append(built, item)
    for key, item in rebuild(pairs, seen):
        kind.__setitem__(built, key, item)
    return built


def _name_of(item: Any) -> str:
    if item in _STANDARD.values():
        return str(item.__qualname__)
    name = f"{getattr(item, '__module__', None)}.{item.__qualname__}"
    try:
        _find(name)
    except ValueError:
        raise TypeError(
            f"cannot save a pipeline that holds {name}: a file holds no code, and so only River's "
            "own transformers; use pickle, or apply that step before the pipeline"
        ) from None
    return name


def _find(name: str) -> Any:
    """Return the class or function of this name, if it is one that files may name."""
    if name in _STANDARD:
        return _STANDARD[name]
    module, _, last = name.rpartition(".")
    if f"{module}.".startswith(_MODULES):
        try:
            found = vars(importlib.import_module(module)).get(last)
        except ImportError:
            found = None
        # A module also holds what it has imported, which is not its own.
        is_own = getattr(found, "__module__", None) == module
        if is_own and (isinstance(found, type) or module == _TEXT_FUNCTIONS):
            return found
    raise ValueError(f"it holds a {show(name)}, which a saved pipeline may not")
