"""A server's threads load modules at the same time."""

import ast
from pathlib import Path

import quoth

ROOT = Path(quoth.__file__).parent
# Loaded with `Memory`, before there is anything to share among threads.
LOADED_FIRST = {"quoth", "quoth.store", "quoth.store.migrations"}


def test_no_package_that_loads_its_modules_is_entered_through_one_of_them():
    """Python would take their locks in two orders, and break the deadlock with an ImportError."""
    trees = {
        ".".join(("quoth", *file.relative_to(ROOT).with_suffix("").parts)): ast.parse(file.read_bytes())
        for file in ROOT.rglob("*.py")
    }
    eager = {
        package
        for name, tree in trees.items()
        if (package := name.removesuffix(".__init__")) != name
        and any(isinstance(node, ast.ImportFrom) and node.module.startswith(f"{package}.") for node in tree.body)
    }
    entries = [
        (name, node.module)
        for name, tree in trees.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for package in eager - LOADED_FIRST
        if node.module.startswith(f"{package}.") and not name.startswith(f"{package}.")
    ]
    assert entries == []
