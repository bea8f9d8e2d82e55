"""Imports point one way."""

import ast
from pathlib import Path

import groundswell

SOURCE = Path(groundswell.__file__).parent
MAY_IMPORT = {
    "engine": set(),
    "io": set(),
    "demo": set(),
    "figures": {"io"},
    "cohorts": {"engine", "io", "figures"},
    "polls": {"engine", "io", "figures"},
    "batch": {"engine", "io", "figures", "cohorts"},
    "report": {"engine", "io", "figures", "cohorts", "polls", "batch"},
    "cli": {"engine", "io", "figures", "cohorts", "polls", "batch", "report", "demo"},
}


def test_no_package_imports_one_above_it():
    wrong = [
        f"{path.relative_to(SOURCE)} imports {node.module}"
        for package, allowed in MAY_IMPORT.items()
        for path in (SOURCE / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("groundswell.")
        if node.module.split(".")[1] in MAY_IMPORT.keys() - allowed - {package}
    ]
    assert wrong == []
