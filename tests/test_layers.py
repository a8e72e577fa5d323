"""Imports point one way, also those inside functions."""

import ast
from graphlib import TopologicalSorter

from helpers import ROOT

# Each may import those before it.
LAYERS = """errors _utils stored components settings readers schema datasets preprocessing imaging
classifiers detection evaluation reporting tracking plugins search workflows checks estimator stubs
reference cli __main__""".split()
# By library, the first layer that may know it.
LIBRARIES = {"mlflow": "tracking", "optuna": "search", "click": "cli"}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "ids_mlflow").rglob("*.py")
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for inner in (f"{node.module}.{alias.name}" for alias in node.names):
                yield inner if inner in MODULES else node.module


IMPORTS = {name: {*imports_of(path)} - {"ids_mlflow"} for name, path in MODULES.items()}
del IMPORTS["ids_mlflow"]


def layer(module):
    top, _, rest = module.partition(".")
    name = rest.partition(".")[0] if top == "ids_mlflow" else LIBRARIES.get(top)
    return LAYERS.index(name) if name else -1


def test_no_module_imports_a_later_layer():
    assert not [(a, b) for a, found in IMPORTS.items() for b in found if layer(b) > layer(a)]


def test_there_is_no_circle():
    TopologicalSorter(IMPORTS).prepare()


def test_only_the_cnn_imports_keras():
    users = {a for a, found in IMPORTS.items() for b in found if b.startswith(("keras", "tensorf"))}
    assert users == {"ids_mlflow.classifiers.cnn.backend"}
