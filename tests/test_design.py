"""The rules of docs/architecture.md, and that the docs lead where they say."""

import ast
import re
from collections import Counter
from itertools import pairwise

from tests.docs import ROOT

PACKAGE = ROOT / "uniondet_d2"
TREES = {path: ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}


def documented_levels():
    """Each folder's row in the table of the docs."""
    table = (ROOT / "docs/architecture.md").read_text().split("| In `uniondet_d2/` | Job |")[1].split("\n\n")[0]
    rows = [re.findall(r"`(\w+)", row.split("|")[1]) for row in table.strip().splitlines()]
    return {name: level for level, row in enumerate(rows) for name in row}


def imported_folders(path, tree):
    """What a file imports from the package as it runs, which leaves out the imports for type checking."""
    for statement in tree.body:
        if isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING":
            continue
        for node in ast.walk(statement):
            if isinstance(node, ast.ImportFrom) and node.level:
                target = path.parents[node.level - 1].joinpath(*(node.module or node.names[0].name).split("."))
                yield target.relative_to(PACKAGE).parts[0]


def test_imports_point_one_way():
    levels = documented_levels()
    imports = {
        (path.relative_to(PACKAGE).parts[0].removesuffix(".py"), target)
        for path, tree in TREES.items()
        for target in imported_folders(path, tree)
        if path != PACKAGE / "__init__.py"
    }
    assert ("training", "modeling") in imports
    upward = [
        (source, target)
        for source, target in imports
        if target not in (source, "errors") and levels[target] >= levels[source]
    ]
    assert upward == []


def test_no_two_classes_share_a_name():
    names = Counter(node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_each_config_key_has_a_comment():
    lines = (PACKAGE / "config/defaults.py").read_text().splitlines()
    keys = [(above, line) for above, line in pairwise(lines) if re.match(r"    (cfg|model)(\.[A-Z_0-9]+)+ = ", line)]
    assert len(keys) > 50
    assert [line for above, line in keys if "#" not in above and "MODEL.UNIONDET = " not in line] == []


def test_each_link_in_the_docs_has_its_file_and_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "datasets/README.md"]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
