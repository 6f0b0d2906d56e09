"""The public names and signatures are a promise. Lines may be added to surface.txt, not changed."""

import ast
import importlib
import inspect
from pathlib import Path

import pytest
import typer

import online_poss
from online_poss.cli.app import app

MODULES = ["", ".possibility", ".evaluate", ".datasets", ".plot", ".stream"]
PINNED = Path(__file__).with_name("surface.txt")
PACKAGE = Path(online_poss.__file__).parent

# Each part may import from its own layer and from those above it in this list.
LAYERS = [
    {"_jit", "_options"},
    {"possibility"},
    {"features"},
    {"base"},
    {"counting", "linear", "tree"},
    {"datasets", "evaluate", "storage", "stream", "wrappers"},
    {"io"},
    {"cli", "plot", "spark", "__init__", "__main__"},
]


def signature(function):
    found = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in found.parameters.values() if p.name != "self"]
    return str(inspect.Signature(bare))


def describe(name, item):
    if inspect.ismodule(item):
        return
    yield f"{name}{signature(item)}"
    ours = [kind for kind in getattr(item, "__mro__", ()) if kind.__module__.startswith("online_")]
    for member in sorted({m for kind in ours for m in vars(kind) if not m.startswith("_")}):
        value = getattr(item, member)
        yield f"{name}.{member}{signature(value) if callable(value) else ''}"


def surface():
    for path in MODULES:
        module = importlib.import_module(f"online_poss{path}")
        for name in sorted(module.__all__):
            yield from describe(f"{module.__name__}.{name}", getattr(module, name))
    for name, command in sorted(typer.main.get_command(app).commands.items()):
        yield from (f"online-poss {name} {parameter.opts[0]}" for parameter in command.params)
    # Read rather than imported, since PySpark may be absent.
    for path in sorted((PACKAGE / "spark").glob("*.py")):
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.FunctionDef) and node.name in ("fit", "predict_stream"):
                yield f"online_poss.spark.{node.name}({ast.unparse(node.args)})"


def test_public_names_and_signatures():
    assert list(surface()) == PINNED.read_text("utf-8").splitlines()


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.py")), ids=lambda p: p.stem)
def test_imports_point_one_way(path):
    def layer(part):
        return next(number for number, parts in enumerate(LAYERS) if part in parts)

    own = layer(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("online_poss."):
            assert layer(node.module.split(".")[1]) <= own, node.module


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in surface()), "utf-8")
