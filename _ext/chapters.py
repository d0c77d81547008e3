"""Sphinx hooks that turn the source notebooks into chapters."""

import ast
import json
import re
from copy import deepcopy

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

from mlsynth_lit.data import datasets

DIRECTIVE = re.compile(r"^# ?\|.*\n*", re.MULTILINE)
DRAWING = re.compile(r"^(?=figure, .*new_figure\()", re.MULTILINE)


def fold(cell: dict, what: str) -> None:
    cell["metadata"].setdefault("tags", []).append("hide-input")
    prompts = {"code_prompt_show": f"Show {what}", "code_prompt_hide": f"Hide {what}"}
    cell["metadata"]["mystnb"] = prompts


def is_imports(cell: dict) -> bool:
    return cell["cell_type"] == "code" and all(
        isinstance(one, ast.Import | ast.ImportFrom) for one in ast.parse(cell["source"]).body
    )


def tidy(cells: list[dict]) -> list[dict]:
    """Drop nbdev's directives, and fold away imports and the code that only draws a figure."""
    tidied = []
    for cell in cells:
        if cell["cell_type"] != "code":
            tidied.append(cell)
            continue
        source = DIRECTIVE.sub("", "".join(cell["source"]))
        is_folded = "hide-input" in cell["metadata"].get("tags", [])
        for at, code in enumerate([source] if is_folded else DRAWING.split(source, 1)):
            part = deepcopy(cell) | {"source": code.rstrip(), "id": f"{cell['id']}-{at}"}
            if not code:
                continue
            if is_imports(part) and is_imports(tidied[-1]):
                tidied[-1]["source"] += "\n\n" + code
                continue
            if at or is_imports(part):
                fold(part, "the code that draws this" if at else "the imports")
            tidied.append(part)
    return tidied


def prepare_cells(app: Sphinx, docname: str, source: list[str]) -> None:
    """Tidy the cells, and skip those whose data could not be downloaded."""
    if not str(app.env.doc2path(docname)).endswith(".ipynb"):
        return
    notebook, cells, announced = json.loads(source[0]), [], set()
    for cell in tidy(notebook["cells"]):
        tags = cell["metadata"].get("tags", [])
        needed = [tag.removeprefix("needs-") for tag in tags if tag.startswith("needs-")]
        if missing := {name for name in needed if not datasets.available(name)}:
            tags.append("skip-execution")
            for name in sorted(missing - announced):
                note = f"The `{name}` data could not be downloaded, so its cells were not run."
                text = f"```{{note}}\n{note}\n```"
                cells.append({"cell_type": "markdown", "id": name, "metadata": {}, "source": text})
            announced |= missing
        cells.append(cell)
    source[0] = json.dumps(notebook | {"cells": cells})


def gather_replications(app: Sphinx, page: nodes.document, docname: str) -> None:
    """Fill the `all-replications` container with the tables that the chapters computed."""
    for place in page.findall(nodes.container):
        if "all-replications" not in place["classes"]:
            continue
        for chapter in app.env.collect_relations():
            raw = app.env.get_doctree(chapter).findall(nodes.raw)
            tables = [node.deepcopy() for node in raw if 'class="replication"' in node.astext()]
            if tables:
                title = nodes.Text(app.env.titles[chapter].astext())
                link = make_refnode(app.builder, docname, chapter, None, title)
                place.extend([nodes.rubric("", "", link), *tables])


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", prepare_cells)
    app.connect("doctree-resolved", gather_replications)
    return {"parallel_read_safe": True}
