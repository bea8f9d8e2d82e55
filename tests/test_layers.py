"""Imports point one way: no circles, and no package reaches above its layer."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import groundswell

SOURCE = Path(groundswell.__file__).parent
# From the bottom up. Top-level modules that are not named here lie under them all.
LAYERS = [
    {"engine", "readers", "store", "demo"},
    {"cohorts", "polls"},
    {"loading"},
    {"batch"},
    {"present"},
    {"cli"},
    {"__init__", "__main__"},
]
# A fit draws itself through `.plot` and in Jupyter, and loads the figures only then.
WAYS_UP = {"plot", "_repr_html_"}
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in SOURCE.rglob("*.py")
}


def imports(node, function=None):
    """Each module of ours that is imported at run time, and the function that does it, if any."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    names = []
    if isinstance(node, ast.ImportFrom):
        assert not node.level, "relative imports would hide from this test"
        names = [f"{node.module}.{alias.name}" for alias in node.names]
    elif isinstance(node, ast.Import):
        names = [alias.name for alias in node.names]
    for name in names:
        if name.startswith("groundswell."):
            parts = name.split(".")[1:]
            guesses = [parts, [*parts, "__init__"], parts[:-1], [*parts[:-1], "__init__"]]
            yield next(found for each in guesses if (found := ".".join(each)) in MODULES), function
    for child in ast.iter_child_nodes(node):
        yield from imports(child, node.name if isinstance(node, ast.FunctionDef) else function)


def package(module):
    return module.split(".")[0]


def layer(module):
    return next((k for k, names in enumerate(LAYERS) if package(module) in names), -1)


def test_no_module_imports_itself_by_any_route():
    graph = {name: {target for target, _ in imports(tree)} for name, tree in MODULES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_no_package_imports_one_above_or_beside_it():
    wrong = [
        f"{name} imports {target}"
        for name, tree in MODULES.items()
        for target, function in imports(tree)
        if package(target) != package(name) and layer(target) >= max(layer(name), 0)
        if not (package(target) == "present" and function in WAYS_UP)
    ]
    assert wrong == []


def test_every_package_has_a_layer():
    assert {package(name) for name in MODULES if "." in name} <= set().union(*LAYERS)
