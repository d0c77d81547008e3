"""ClassicSC's options, edge cases and errors."""

import pickle

import numpy as np
import pandas as pd
import pytest

import mlsynth_lit as ml

PREDICTORS = ["income", ("census", 10, 19), ("sales", 4), ("sales", 15, 19)]
VARIANTS = {
    "ridge": ml.ClassicSC(ridge="cv", intercept=True),
    "given ridge": ml.ClassicSC(ridge=0.01),
    "predictors": ml.ClassicSC(predictors=PREDICTORS),
    "pooled": ml.ClassicSC(pooling="complete"),
    "pooled predictors": ml.ClassicSC(predictors=PREDICTORS, pooling="complete"),
}


def table():
    rng = np.random.default_rng(0)
    loadings = rng.uniform(size=(2, 10))
    loadings[:, :2] = loadings[:, 2:] @ rng.dirichlet(np.ones(8), 2).T
    sales = 30 + rng.normal(size=(25, 2)).cumsum(axis=0) @ loadings + rng.normal(0, 0.3, (25, 10))
    index = pd.MultiIndex.from_product([range(25), list("abcdefghij")], names=["year", "unit"])
    data = pd.DataFrame({"sales": sales.ravel()}, index).reset_index()
    data["income"] = (loadings[0] + rng.normal(0, 0.3, (25, 10))).ravel()
    data["census"] = np.where(data["year"] == 12, rng.normal(size=250), np.nan)
    return data


def panel(data=None, treated=("a", "b"), start=20, **options):
    columns = {"unit": "unit", "time": "year", "outcome": "sales"}
    options.setdefault("covariates", ["income", "census"])
    data = table() if data is None else data
    return ml.Panel.from_long(data, **columns, treated=treated, start=start, **options)


@pytest.mark.parametrize("name", VARIANTS)
def test_variants_ignore_units_labels_and_treated_outcomes(name):
    method, data = VARIANTS[name], table()
    base = method.fit(panel())
    data.loc[data["unit"].isin(["a", "b"]) & (data["year"] >= 20), "sales"] += 3
    data["unit"] = data["unit"].replace(dict(zip("cdefghij", "zyxwvuts", strict=True)))
    for unit in (1e-6, 1e6):
        other = method.fit(
            panel(data.assign(sales=data["sales"] * unit, income=data["income"] / unit))
        )
        np.testing.assert_allclose(other.counterfactual / unit, base.counterfactual, rtol=1e-8)
        assert other.att / unit == pytest.approx(base.att + 3)
    rebuilt = base.panel.donor_values @ base.weights.to_numpy() + base.intercept.to_numpy()
    np.testing.assert_allclose(rebuilt, base.counterfactual)
    copy = pickle.loads(pickle.dumps(base))
    assert copy.att == base.att and hash(copy.estimator) == hash(method)


@pytest.mark.parametrize("name", ["ridge", "predictors"])
@pytest.mark.parametrize("kind", ["calibrated", "model"])
def test_variants_have_intervals(name, kind):
    fit = VARIANTS[name].fit(panel(treated="a"))
    lower, upper = fit.interval(kind=kind)
    assert np.isfinite(upper - lower) and lower < min(fit.att, 0) <= max(fit.att, 0) < upper


@pytest.mark.parametrize("intercept", [False, True])
def test_pooling_is_a_fit_to_the_mean(intercept):
    pooled = ml.ClassicSC(intercept=intercept, pooling="complete").fit(panel())
    mean = ml.ClassicSC(intercept=intercept).fit(panel().average_cells())
    np.testing.assert_allclose(pooled.effect.mean(axis=1), mean.effect["treated"], atol=1e-10)


@pytest.mark.parametrize("pooling", ["none", "complete"])
def test_staggered_units_are_fitted_on_their_own_history(pooling):
    method = ml.ClassicSC(pooling=pooling)
    both = method.fit(panel(treated={"a": 15, "b": 20}, start=None))
    alone = method.fit(panel(treated="a", start=15, donors=list("cdefghij")))
    np.testing.assert_allclose(both.counterfactual["a"], alone.counterfactual["a"])


def test_a_gap_in_the_treated_series_is_skipped():
    data = table()
    gappy = data.assign(sales=data["sales"].mask((data["unit"] == "a") & (data["year"] == 0)))
    method = ml.ClassicSC(intercept=True, ridge="cv")
    shorter = method.fit(panel(data[data["year"] > 0], "a"))
    assert method.fit(panel(gappy, "a")).att == pytest.approx(shorter.att)


def test_predictors_of_an_earlier_start_do_not_see_its_future():
    data, method = table(), VARIANTS["predictors"]
    changed = data.copy()
    later = (data["unit"] == "a") & (data["year"] >= 10)
    changed.loc[later, ["sales", "income", "census"]] += 5
    first, second = (
        method.estimate(panel(frame).reassign([0], range(2, 10), [10], 14)).counterfactual
        for frame in (data, changed)
    )
    assert np.isfinite(first).all() and (first == second).all()


def test_a_refit_with_no_usable_predictor_matches_the_outcome():
    early = panel().reassign([0], range(2, 10), [10])
    found = ml.ClassicSC(predictors="census").estimate(early)
    np.testing.assert_allclose(found.weights, ml.ClassicSC().estimate(early).weights, atol=1e-12)


def test_copied_and_constant_donors_are_harmless():
    wide = panel().to_frame().assign(copy=lambda frame: frame["c"], flat=30.0)
    awkward = ml.Panel.from_wide(wide, treated="a", start=20)
    lags = [("outcome", year) for year in (2, 6, 10, 14, 19)]
    for method in (ml.ClassicSC(), VARIANTS["ridge"], ml.ClassicSC(predictors=lags)):
        weights = method.fit(awkward).weights["a"]
        assert weights["c"] == pytest.approx(weights["copy"], abs=1e-8)
        assert weights.sum() == pytest.approx(1)


def test_one_donor_gets_all_the_weight():
    fit = VARIANTS["ridge"].fit(panel(treated="a", donors=["b"]))
    assert fit.weights.to_numpy() == pytest.approx(1)
    with pytest.raises(ValueError, match="at least 3 donors here, and the panel has 1"):
        fit.interval(kind="model")


def test_a_unit_out_of_reach_is_named():
    wide = panel().to_frame()
    low = ml.Panel.from_wide(wide.assign(a=wide["a"] - 20), treated=["a", "b"], start=20)
    with pytest.warns(UserWarning, match="level of a is outside.*SyntheticControl"):
        assert "outside" in ml.ClassicSC().fit(low).notes[0]
    assert ml.ClassicSC(intercept=True).fit(low).notes == ()
    large = ml.Panel.from_wide(wide.assign(a=wide["a"] * 10), treated="a", start=20)
    with pytest.warns(UserWarning, match="a varies over twice as much"):
        ml.ClassicSC(intercept=True).fit(large)


def test_unused_covariates_are_named():
    assert "income, census" in ml.ClassicSC().fit(panel()).notes[0]


@pytest.mark.parametrize(
    ("predictors", "message"),
    [
        (["incom"], "Did you mean 'income'"),
        ([("census", 2, 9)], "'census 2 to 9' has no data in its window for a, b, c"),
        ([("sales", 20)], "'sales 20' must end before the start, 20"),
        ([("sales", 99)], "must end before the start"),
        ([("sales", 9, 3)], "covers none of the periods from 0 to 19"),
        ([("sales", -9)], "covers none of the periods"),
        ([("sales", 1, 2, 3)], "A predictor is a name"),
        ([("sales", [1, 2])], "A predictor is a name"),
        ({"sales": 3}, "must be a list"),
        (["flag"], "'flag' is the same for every unit"),
    ],
)
def test_bad_predictors_are_named(predictors, message):
    data = panel(table().assign(flag=1.0), covariates=["income", "census", "flag"])
    with pytest.raises(ValueError, match=message):
        ml.ClassicSC(predictors=predictors).fit(data)


@pytest.mark.parametrize(
    "options",
    [
        {"ridge": -1},
        {"ridge": np.nan},
        {"ridge": "auto"},
        {"pooling": "partial"},
        {"intercept": "yes"},
        {"intercept": True, "predictors": ["income"]},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ml.ClassicSC(**options)


def test_being_the_highest_by_chance_is_no_cause_for_warning():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 25)))
    highest = ml.Panel.from_wide(noise, treated=noise[:40].mean().idxmax(), start=40)
    assert ml.ClassicSC().fit(highest).notes == ()


def test_a_warning_points_at_the_line_that_called_fit():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 4)) + np.array([50, 0, 0, 0]))
    with pytest.warns(UserWarning, match="outside the donors' range") as caught:
        ml.ClassicSC().fit(ml.Panel.from_wide(data, treated=0, start=15))
    assert caught[0].filename == __file__
