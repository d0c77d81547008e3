"""Whether intervals still cover when the treated markets were chosen because they fit well."""

import warnings

import numpy as np
import pandas as pd
from harness import record

import mlsynth_lit as ml
from mlsynth_lit.data.geo_history import geo_history
from mlsynth_lit.inference.parallel import parallel_map

HISTORIES, MARKETS, BEFORE, DURATION, SIZE = 120, 20, 120, 14, 3


def run_without_effect(seed: int) -> dict[str, tuple[bool, bool, float]]:
    """For chosen and for random markets: do the 95% and 80% intervals cover, and how wide?"""
    sales = geo_history(MARKETS, BEFORE + DURATION, seed)
    groups = {
        "chosen": ml.select_markets(sales.iloc[:BEFORE], size=SIZE, duration=DURATION).best,
        "random": list(sales.sample(SIZE, axis=1, random_state=seed)),
    }
    found = {}
    for name, treated in groups.items():
        panel = ml.Panel.from_wide(sales, treated=treated, start=sales.index[BEFORE])
        fit = ml.SyntheticControl().fit(panel)
        (lower, upper), (low, high) = fit.interval(), fit.interval(0.8)
        size = panel.treated_values[:BEFORE].mean()
        found[name] = (lower < 0 < upper, low < 0 < high, (upper - lower) / size)
    return found


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "With no lift at all")
    tests = pd.DataFrame(parallel_map(run_without_effect, range(HISTORIES), "Histories"))
    columns = ["95% covers", "80% covers", "95% width, of sales"]
    record(
        "chosen_markets",
        "Coverage on markets that the search chose",
        f"In each of {HISTORIES} simulated histories of {MARKETS} markets, `select_markets` picks "
        f"{SIZE} from {BEFORE} days. The next {DURATION} days, in which nothing happens, are then "
        "analysed with the defaults. Coverage has a standard error of 2 to 4 points.",
        [
            {"markets": name, **dict(zip(columns, np.mean(list(rows), axis=0), strict=True))}
            for name, rows in tests.items()
        ],
    )
