"""Robustness checks, the comparison of methods, and the report that shows them."""

import pickle
import re
from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd
import pytest

import mlsynth_lit as ml
from mlsynth_lit.inference.estimate import Estimate
from mlsynth_lit.inference.estimator import Estimator


def sales(periods=30, units=21, effect=0, seed=0):
    rng = np.random.default_rng(seed)
    values = 50 + rng.normal(size=(periods, 1)).cumsum(axis=0) + rng.normal(size=(periods, units))
    values[22:, 0] += effect
    return pd.DataFrame(values)


def panel_of(table, treated=0, start=22, **options):
    return ml.Panel.from_wide(table, treated=treated, start=start, **options)


@dataclass(frozen=True, kw_only=True)
class Shifted(Estimator):
    """The donors' mean at the unit's level, plus a `bias` after the start."""

    bias: float = 0
    fails_on: int | None = None
    calls = []  # noqa: RUF012

    def estimate(self, panel):
        self.calls.append(panel.treated)
        if self.fails_on in panel.treated:
            raise ArithmeticError("no luck")
        mean = panel.donor_values.mean(axis=1, keepdims=True)
        shift = np.mean(panel.treated_values - mean, axis=0, where=~panel.after)
        return Estimate(counterfactual=mean + shift + self.bias * panel.after)


def test_the_ratios_are_those_of_fits_made_by_hand():
    table = sales(effect=5)
    check = ml.checks.placebos_in_space(ml.DID().fit(panel_of(table)))
    gap = ml.DID().fit(panel_of(table.drop(columns=0), treated=7)).effect[7]
    assert check.table.loc["7", "rmse_before"] == pytest.approx(np.sqrt((gap[:22] ** 2).mean()))
    assert check.table.loc["7", "rmse_after"] == pytest.approx(np.sqrt((gap[22:] ** 2).mean()))
    assert check.passed and check.table.attrs["p_value"] == 1 / 21


def test_staggered_gaps_are_lined_up_by_their_own_starts():
    fit = Shifted().fit(panel_of(sales(), {0: 20, 1: 24}, None))
    gaps = ml.checks.placebos_in_space(fit).evidence["gaps"].iloc[:, 0]
    by_hand = (fit.effect[0].to_numpy()[:26] + fit.effect[1].to_numpy()[4:]) / 2
    assert np.allclose(gaps.loc[:5], by_hand / np.sqrt((by_hand[:20] ** 2).mean()))


def test_the_calibration_is_reused():
    fit = Shifted().fit(panel_of(sales()))
    fit.interval()
    Shifted.calls.clear()
    ml.checks.placebos_in_space(fit)
    assert not Shifted.calls
    ml.compare(fit.panel, [Shifted()])
    assert len(Shifted.calls) == 21


def test_backdating_never_sees_the_treated_periods():
    tables = [ml.checks.backdating(ml.DID().fit(panel_of(sales(effect=d)))).table for d in (0, 50)]
    pd.testing.assert_frame_equal(*tables)


def test_a_donor_is_really_left_out():
    table = sales()
    check = ml.checks.leave_one_out(ml.SDID().fit(panel_of(table)), donors=[3])
    assert check.table.loc["without 3", "att"] == pytest.approx(
        ml.SDID().fit(panel_of(table.drop(columns=3))).att
    )


def test_sensitivity_fails_on_an_option_that_matters():
    fit = Shifted().fit(panel_of(sales()))
    assert ml.checks.sensitivity(fit, [{"bias": 0.01}]).passed
    check = ml.checks.sensitivity(fit, [{"bias": 0.01}, {"bias": 9}])
    assert check.passed is False and check.verdict.endswith("bias=9.")


@pytest.mark.parametrize("swing", [0, 5])
def test_a_season_is_questioned_only_where_one_was_found(swing):
    sales = pd.DataFrame(50 + np.random.default_rng(0).normal(size=(70, 6)))
    sales[0] += swing * np.sin(2 * np.pi * np.arange(70) / 7)
    method = ml.SyntheticControl(seasons=(7,))
    fit = method.fit(ml.Panel.from_wide(sales, treated=0, start=63))
    assert ({"seasons": ()} in ml.checks.usual_variations(fit)) == bool(swing)


def test_predictors_are_set_against_outcomes_alone():
    panel = panel_of(sales(units=5))
    fit = ml.ClassicSC(predictors=[("outcome", 10, 15), ("outcome", 21)]).fit(panel)
    table = ml.checks.sensitivity(fit).table
    assert table.loc["predictors=()", "att"] == pytest.approx(ml.ClassicSC().fit(panel).att)


def test_checks_ignore_the_units_of_the_outcome_and_pickle():
    found = [ml.SDID().fit(panel_of(sales(effect=3) * k)).check() for k in (1e-6, 1e6)]
    assert found[0].table["status"].equals(found[1].table["status"])
    assert repr(pickle.loads(pickle.dumps(found[0]))) == repr(found[0])


@pytest.mark.filterwarnings("error")
def test_a_check_that_cannot_run_says_why():
    checks = Shifted().fit(panel_of(sales(5, 2), start=3)).check()
    assert checks.passed is None and set(checks.table["status"]) == {"not judged"}
    assert "at least 6 distinct donors" in checks["placebos_in_space"].verdict
    assert "at least 3 periods" in checks["backdating"].verdict
    with pytest.raises(ValueError, match="nothing to draw"):
        checks["leave_one_out"].plot()


def test_bad_options_are_errors_and_not_verdicts():
    fit = ml.DID().fit(panel_of(sales()))
    with pytest.raises(ValueError, match="between 0 and 1"):
        fit.check(level=95)
    with pytest.raises(TypeError, match="window"):
        fit.check(window=(23, 25))


def test_compare_ranks_by_placebo_error_and_reports_trouble():
    methods = {"biased": Shifted(bias=3), "fair": Shifted(), "brittle": Shifted(fails_on=5)}
    found = ml.compare(panel_of(sales(), {0: 20, 1: 24}, None), methods | {"sbc": ml.SBC(h=20)})
    table = found.table
    assert found.best == "fair" and table.loc["biased", "clearly_worse"]
    assert table.loc["biased", "placebo_bias"] == pytest.approx(-3, abs=0.3)
    assert (
        "no luck" in table.loc["brittle", "note"] and "needs at least" in table.loc["sbc", "note"]
    )
    assert "needs at least" in repr(found) and len(found.plot().axes) == 2


def test_compare_uses_windows_with_few_donors_and_survives_without_placebos():
    windows = ml.compare(panel_of(sales(80, 3), start=70), [ml.DID(), Shifted(bias=3)])
    assert windows.best == "DID" and "earlier placebo windows" in windows.verdict
    bare = ml.compare(panel_of(sales(8, 3), start=5), [ml.DID()])
    assert bare.best is None and "no placebo errors" in repr(bare) and len(bare.plot().axes) == 1


@pytest.mark.parametrize(
    ("effect", "heading"), [(5, "A clear increase"), (-5, "A clear decrease"), (0, "No clear")]
)
def test_the_words_of_a_report_agree_with_its_numbers(tmp_path, effect, heading):
    fit = Shifted().fit(panel_of(sales(effect=effect) - 100))
    options = {"level": 0.99, "window": (24, None)}
    page = fit.report(tmp_path / "r.html", checks=False, **options).read_text("utf-8")
    bounds = re.search(r"99% interval, (\S+) to (\S+),", page).groups()
    assert heading in page and "counted from 24 to 29" in page
    assert list(map(float, bounds)) == pytest.approx(fit.interval(**options), abs=0.005)


def test_a_report_stands_alone_and_keeps_labels_as_text(tmp_path):
    names = ["<b>North</b>", "{{ 7 * 7 }}", '"$a$" & 東京', "<i>donor</i>"]
    table = sales().rename(columns=dict(enumerate(names)))
    panel = panel_of(table, names[:3], cells={"<u>": names[:2], "_b": names[2:3]})
    page = ml.DID().fit(panel).report(tmp_path / "r.html", title="<s>").read_text("utf-8")
    assert not re.search("<[bius]>|<script|<link|href=", page)
    assert all(escape(name, quote=False).replace('"', "&#34;") in page for name in names)
    assert set(re.findall(r'src="(.{5})', page)) == {"data:"}
    assert "&lt;u&gt; minus _b" in page or "_b minus &lt;u&gt;" in page


@pytest.mark.filterwarnings("error")
def test_a_report_without_an_interval_says_so_and_repeats_exactly(tmp_path):
    fit = Shifted().fit(panel_of(sales(5, 2), start=3))
    pages = [fit.report(tmp_path / name).read_text("utf-8") for name in ("a.html", "b.html")]
    assert pages[0] == pages[1] and "An estimate without an interval" in pages[0]


@pytest.mark.parametrize(("spend", "words"), [(10, "above 1"), (40, "includes 1"), (99, "below 1")])
def test_a_report_judges_the_spend_against_breaking_even(tmp_path, spend, words):
    fit = Shifted().fit(panel_of(sales(effect=5)))
    assert words in fit.report(tmp_path / "r.html", spend=spend, checks=False).read_text("utf-8")


def test_a_window_may_leave_out_a_whole_unit(tmp_path):
    panel = panel_of(sales(), {0: 20, 1: 26}, None, cells={"early": [0], "late": [1]})
    path = Shifted().fit(panel).report(tmp_path / "r.html", window=(None, 24), checks=False)
    assert "1 of 2 units, in the window" in path.read_text("utf-8")


def test_concentration_names_the_donor_that_decides():
    table = sales()
    table[0] = table[7]
    check = ml.checks.concentration(ml.ClassicSC().fit(panel_of(table)))
    assert check.passed is False and "Any shock to 7 reads" in check.verdict


def test_a_report_never_replaces_a_data_file(tmp_path):
    with pytest.raises(ValueError, match=r"ends in \.html"):
        Shifted().fit(panel_of(sales())).report(tmp_path / "sales.csv")
