"""A `results` directive that shows what a benchmark recorded, with its method and hardware."""

import json
import re
from html import escape
from pathlib import Path

import pandas as pd
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

SHARE = re.compile(r"%|covers|coverage|power|smaller by")


def spell(value: object) -> str:
    """Three significant digits, without an exponent for everyday sizes."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if value != value:
        return ""
    if abs(value) >= 1000:
        return f"{float(f'{value:.4g}'):,.0f}"
    return f"{value:.3g}" if abs(value) > 1e-9 else "0"


def spell_column(column: pd.Series) -> pd.Series:
    """Shares as percentages, and small ratios to two decimals."""
    numbers = column.dropna()
    if len(numbers) and all(isinstance(value, float) for value in numbers):
        if SHARE.search(str(column.name)) and numbers.between(0, 1).all():
            return column.map("{:.1%}".format, na_action="ignore").fillna("")
        if "R-hat" in str(column.name):
            return column.map("{:.3f}".format, na_action="ignore").fillna("")
        if "/" in str(column.name) and numbers.abs().max() < 10:
            return column.map("{:z.2f}".format, na_action="ignore").fillna("")
    return column.map(spell)


def with_verdict(table: pd.DataFrame) -> pd.DataFrame:
    """Mark each target that its row's ratio, or gain, falls short of."""
    measures = table.columns.intersection(["ratio", "smaller by"])
    if "target" not in table or measures.empty:
        return table
    target = table["target"].astype(float)
    missed = table[measures[0]].astype(float) < target
    words = target.map("{:.0%}".format if measures[0] == "smaller by" else spell)
    return table.assign(target=words.mask(missed, words + ", missed"))


class Results(SphinxDirective):
    """Takes the names of files in benchmarks/results, without their suffix."""

    required_arguments = 1
    final_argument_whitespace = True

    def run(self) -> list[nodes.Node]:
        blocks = []
        for name in self.arguments[0].split():
            path = Path(self.env.srcdir, "benchmarks", "results", f"{name}.json")
            self.env.note_dependency(str(path))
            kept = json.loads(path.read_text())
            table = pd.DataFrame(kept["rows"], dtype=object).dropna(axis=1, how="all")
            table = with_verdict(table).apply(spell_column)
            html = table.to_html(index=False, border=0, classes="table", justify="left")
            title, method, command, hardware = (
                escape(kept[key]) for key in ("title", "method", "command", "hardware")
            )
            method = re.sub("`([^`]+)`", r"<code>\1</code>", method)
            blocks.append(
                f'<div class="results"><p class="rubric">{title}</p><div>{html}</div>'
                f'<p class="method">{method} <code>{command}</code> on {hardware}.</p></div>'
            )
        return [nodes.raw("", "".join(blocks), format="html")]


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_directive("results", Results)
    return {"parallel_read_safe": True}
