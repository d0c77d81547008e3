"""Coverage, interval score, error and power of every estimator, on real panels with no effect.

Name estimators as arguments to study only those. Each gets a results file of its own.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
from harness import record

import mlsynth_lit as ml
from mlsynth_lit.inference.estimator import Estimator

# Each estimator, with the number of random groups of five in a panel: fewer for the slow ones.
ESTIMATORS = {
    "SyntheticControl": 200,
    "MVBBSC": 200,
    "CMBSTS": 200,
    "SDID": 400,
    "DID": 400,
    "ClassicSC": 400,
    "SBC": 400,
}
history = ml.datasets.history
# A panel, its windows (periods before, after), and whether its outcome is a logarithm.
Panels = dict[str, tuple[pd.DataFrame, list[tuple[int, int]], bool]]


def main_panels() -> Panels:
    return {
        "Germany": (history("germany"), [(30, 14), (24, 6), (34, 10)], False),
        "Prop 99": (history("prop99"), [(19, 12), (25, 6)], False),
        "PENN": (history("penn").sort_index(axis=1).iloc[:, ::2], [(38, 10)], True),
        "CPS": (history("cps"), [(30, 10)], True),
        "GeoLift": (history("geolift"), [(75, 15), (60, 15)], False),
    }


def other_panels() -> Panels:
    """Further panels and windows, to see whether the findings carry over."""
    penn = history("penn").sort_index(axis=1)
    return {
        "Hong Kong": (history("hong_kong"), [(30, 8), (40, 10)], False),
        "CPS hours": (history("cps", outcome="hours"), [(30, 10)], False),
        "CPS unemployment": (history("cps", outcome="urate"), [(25, 5)], False),
        "PENN, other half": (penn.iloc[:, 1::2], [(30, 8)], True),
        "Wines": (history("supermarket").iloc[:, ::9], [(100, 14)], False),
    }


def study(estimator: Estimator, panels: Panels, groups: int = 0, **options: Any) -> pd.DataFrame:
    """All pretences, as shares of the unit's size unless the outcome is a logarithm."""
    parts = []
    for name, (table, windows, is_log) in panels.items():
        for seed, (before, after) in enumerate(windows):
            if groups:
                options |= {"group_size": 5, "groups": -(-groups // len(windows)), "seed": seed}
            part = ml.placebo_study(table, estimator, before=before, after=after, **options)
            scaled = ["att", "lower", "upper", "score"]
            part[scaled] = part[scaled].div(1 if is_log else part["size"], axis=0)
            third = pd.qcut(part["size"], 3, labels=False)
            parts.append(part.assign(panel=name, third=third))
    return pd.concat(parts, ignore_index=True)


def rms(values: pd.Series) -> float:
    return float(np.sqrt(np.square(values).mean()))


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values).mean()))


def power(rows: pd.DataFrame, effect: pd.Series) -> float:
    """Share of intervals that exclude zero once `effect` is added to, or taken from, the unit.

    Adding an effect moves both bounds by just that much, so no refit is needed.
    """
    shifts = (sign * rows["panel"].map(effect) for sign in (1, -1))
    return float(np.mean([(rows["lower"] + by > 0) | (rows["upper"] + by < 0) for by in shifts]))


def summarise(rows: pd.DataFrame, yardstick: pd.DataFrame) -> dict[str, float]:
    """The figures of one panel, or of several; ratios are geometric means over panels."""
    default = rows[rows["kind"] == "calibrated"]
    wide, narrow = (default[default["level"] == level] for level in (0.95, 0.8))
    own = rows[(rows["kind"] == "model") & (rows["level"] == 0.95)]
    ours, theirs = (
        t.groupby("panel").agg(score=("score", "mean"), rmse=("att", rms))
        for t in (wide, yardstick)
    )
    ratios = (ours / theirs).dropna().apply(geometric_mean)
    effect = 2 * theirs["rmse"]
    return {
        "cases": len(wide),
        "own 95%": own["covers"].mean(),
        "95%": wide["covers"].mean(),
        "80%": narrow["covers"].mean(),
        "95%, small": wide[wide["third"] == 0]["covers"].mean(),
        "95%, large": wide[wide["third"] == 2]["covers"].mean(),
        "score / SDID": ratios["score"],
        "RMSE / SDID": ratios["rmse"],
        "bias / RMSE": (wide["att"] / wide["panel"].map(ours["rmse"])).mean(),
        "power": power(wide, effect),
        "SDID's power": power(yardstick[yardstick["panel"].isin(wide["panel"])], effect),
    }


def table(name: str, panels: Panels, groups: int) -> list[dict[str, Any]]:
    """A row for each panel, and one for all together."""
    estimator = getattr(ml, name)()
    yardstick = study(ml.SDID(), panels, kinds=["model"])
    rows = study(estimator, panels, levels=[0.95, 0.8], kinds=["calibrated", "model"])
    fives = study(estimator, panels, groups) if groups else None
    found = []
    for label, chosen in {**{panel: [panel] for panel in panels}, "all": list(panels)}.items():
        found.append({"panel": label, **summarise(rows[rows["panel"].isin(chosen)], yardstick)})
        if fives is not None:
            found[-1]["95%, groups of 5"] = fives[fives["panel"].isin(chosen)]["covers"].mean()
    return found


METHOD = (
    "Each unit in turn is called treated, in each window, with all others as donors. Errors and "
    "scores are shares of the unit's mean before the start, except for logarithms. The yardstick "
    "is SDID with its placebo standard error. Power is against an effect of twice SDID's RMSE."
)

if __name__ == "__main__":
    for name in sys.argv[1:] or ESTIMATORS:
        groups = ESTIMATORS[name]
        method = f"{METHOD} Groups of five: {groups} at random in each panel, over its windows."
        record(f"placebo_{name}", name, method, table(name, main_panels(), groups))
        if name == "SyntheticControl":
            record(
                "placebo_elsewhere",
                f"{name} on other panels",
                METHOD,
                table(name, other_panels(), 0),
            )
