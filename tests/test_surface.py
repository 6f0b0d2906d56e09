"""The public names and signatures are a promise. No call that surface.txt allowed may ever fail."""

import ast
import graphlib
import importlib
import inspect
import re
from pathlib import Path

import typer

import online_poss
from online_poss.cli.app import app

MODULES = ["", ".possibility", ".evaluate", ".datasets", ".plot", ".sklearn", ".stream"]
PINNED = Path(__file__).with_name("surface.txt")
PACKAGE = Path(online_poss.__file__).parent

# Each part may import from the lines above its own, and from no other.
LAYERS = [
    {"_jit", "_moved", "_options", "_state"},
    {"possibility"},
    {"features"},
    {"storage", "datasets", "table"},
    {"base"},
    {"counting", "density", "linear", "neighbours", "network", "sparse", "tree"},
    {"decision"},
    {"ensemble", "metrics"},
    {"stream"},
    {"evaluate"},
    {"io"},
    {"__init__"},
    {"plot", "report", "sklearn", "spark"},
    {"serve"},
    {"cli"},
    {"__main__"},
]
MODULE_TREES = {path: ast.parse(path.read_text("utf-8")) for path in sorted(PACKAGE.rglob("*.py"))}
# The hooks of River, of named tuples and of Python, and two with no public equal.
FOREIGN = {"_multiclass", "_mutable_attributes", "_asdict", "_fields", "_make", "_replace"}
FOREIGN |= {"_getframe", "_LEARN_UNSUPERVISED_DURING_PREDICT"}
FOREIGN |= {"_data_layout", "_getvalue", "_pass_builder"}  # numba's
INHERITED = {"_lock"}  # every estimator has it as its own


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


def module_name(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts)


def imports(path):
    """Each module of the package that a file names: anywhere in it, and in any way."""
    known = {module_name(other).removesuffix(".__init__") for other in MODULE_TREES}
    for node in ast.walk(MODULE_TREES[path]):
        if isinstance(node, ast.ImportFrom):
            assert not node.level
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in (n.removeprefix("online_poss.") for n in names if n.startswith("online_poss.")):
            yield name if name in known else name.rpartition(".")[0] or "__init__"


def test_imports_point_down_and_never_loop():
    layer = {part: number for number, parts in enumerate(LAYERS) for part in parts}
    graph = {module_name(path).removesuffix(".__init__"): {*imports(path)} for path in MODULE_TREES}
    for module, imported in graph.items():
        own = module.partition(".")[0]
        for part in {name.partition(".")[0] for name in imported} - {own}:
            assert layer[part] < layer[own], f"{module} imports {part}"
    graphlib.TopologicalSorter(graph).prepare()


def test_no_module_reaches_into_anothers_private_attributes():
    reaches = []
    for path, tree in MODULE_TREES.items():
        nodes = list(ast.walk(tree))
        private = [n for n in nodes if isinstance(n, ast.Attribute) and re.match("_[^_]", n.attr)]
        inside = [n for n in private if ast.unparse(n.value) in ("self", "super()")]
        own = {n.attr for n in inside} | {getattr(n, "name", None) for n in nodes}
        own |= {n.target.id for n in nodes if isinstance(n, ast.AnnAssign) and n.simple}
        reaches += [
            f"{module_name(path)}: {n.attr}"
            for n in private
            if n.attr not in own | FOREIGN | INHERITED
        ]
    assert not reaches


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in surface()), "utf-8")
