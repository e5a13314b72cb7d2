"""pyproject.toml declares what the package imports, and nothing else."""

import ast
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
FEATURES = ["cuda"]  # the extras that the package itself imports, where they are used
MODULES = {  # where a distribution's name is not its module's
    "biom-format": "biom",
    "cuda-bindings": "cuda",
    "hydra-core": "hydra",
    "mail-parser-reply": "mailparser_reply",
    "markdown-it-py": "markdown_it",
    "python-docx": "docx",
    "pyyaml": "yaml",
    "scikit-learn": "sklearn",
    "webvtt-py": "webvtt",
}


def imported():
    names = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
            elif isinstance(node, ast.Call) and ast.unparse(node.func) == "distribution":
                names.add(node.args[0].value)  # one of its files is read, without importing it
    return {name.partition(".")[0] for name in names} - {"convpgds", *sys.stdlib_module_names}


def test_every_import_is_declared_with_a_lower_bound_and_every_dependency_is_imported():
    extras = (line for name in FEATURES for line in PROJECT["optional-dependencies"][name])
    lines = [*PROJECT["dependencies"], *extras]
    assert [line for line in lines if ">=" not in line] == []
    names = [re.match(r"[\w.-]+", line)[0].lower() for line in lines]
    assert imported() == {MODULES.get(name, name.replace("-", "_")) for name in names}
