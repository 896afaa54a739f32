"""What holds for the package's source as a whole."""

import ast
import re
import sys
import tomllib
from collections import defaultdict
from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
# The standard library's zoneinfo loads it, on a system that has no zones of its own.
NEVER_IMPORTED = {"tzdata"}


def nodes(*kinds):
    for path in sorted((ROOT / "gapwatch").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, kinds):
                yield str(path.relative_to(ROOT)), node


def normalised(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def imported_names():
    """Each in full, since `from google.cloud import bigquery` names its package only at the end."""
    for _, node in nodes(ast.Import, ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        yield from (prefix + alias.name for alias in node.names)


def installed_modules():
    """The distribution that has each module. Several share the `google` namespace, so this goes by their files."""
    owners = {}
    for distribution in distributions():
        name = normalised(distribution.name)
        for file in distribution.files or ():
            if file.suffix == ".py":
                owners[".".join(file.with_suffix("").parts).removesuffix(".__init__")] = name
    return owners


def test_the_dependencies_are_exactly_what_is_imported():
    owners, imported = installed_modules(), set()
    for name in imported_names():
        if name.partition(".")[0] not in {*sys.stdlib_module_names, "gapwatch"}:
            while name not in owners and "." in name:
                name = name.rpartition(".")[0]
            imported.add(owners.get(name, name))
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {normalised(re.match(r"[\w.-]+", requirement)[0]) for requirement in requirements}
    assert imported == declared - NEVER_IMPORTED


def test_no_two_classes_share_a_name():
    files = defaultdict(list)
    for path, node in nodes(ast.ClassDef):
        files[node.name].append(path)
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}


def test_only_the_command_line_and_the_states_own_upkeep_read_the_clock():
    """All else is given `now`, so that one run has one time."""
    calls = nodes(ast.Attribute)
    readers = {path for path, node in calls if ast.unparse(node) in ("datetime.now", "date.today", "time.time")}
    assert {path for path in readers if not path.startswith(("gapwatch/cli/", "gapwatch/state/"))} == {
        # A claim on a table runs out by the real clock.
        "gapwatch/warehouse/bigquery/claim.py",
        # A token expires by the real clock.
        "gapwatch/orders/shopify/client.py",
    }
