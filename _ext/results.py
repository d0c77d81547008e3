"""A `results` directive that shows what a benchmark recorded, with its method and hardware."""

import json
import re
from html import escape
from pathlib import Path

import pandas as pd
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

SHARE = re.compile(r"%|covers|coverage|power")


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
        if "/" in str(column.name) and numbers.abs().max() < 10:
            return column.map("{:z.2f}".format, na_action="ignore").fillna("")
    return column.map(spell)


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
            table = pd.DataFrame(kept["rows"], dtype=object).apply(spell_column)
            html = table.to_html(index=False, border=0, classes="table", justify="left")
            title, method, command, hardware = (
                escape(kept[key]) for key in ("title", "method", "command", "hardware")
            )
            blocks.append(
                f'<div class="results"><p class="rubric">{title}</p><div>{html}</div>'
                f'<p class="method">{method} <code>{command}</code> on {hardware}.</p></div>'
            )
        return [nodes.raw("", "".join(blocks), format="html")]


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_directive("results", Results)
    return {"parallel_read_safe": True}
