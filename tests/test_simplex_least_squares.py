"""The simplex solver on awkward shapes, scales and ties."""

import cvxpy as cp
import numpy as np
import pytest

from mlsynth_lit.numerics.simplex_least_squares import optimality_gap, simplex_least_squares

SHAPES = [(1, 1), (1, 5), (3, 40), (19, 38), (60, 8), (8, 150), (40, 120), (90, 70)]


def problem(kind, periods, count):
    rng = np.random.default_rng([periods, count])
    donors, target = rng.normal(size=(periods, count)), 0.3 * rng.normal(size=periods)
    if kind == "walks":
        return donors.cumsum(axis=0), target.cumsum()
    if kind == "low rank":
        return donors[:, :2] @ rng.normal(size=(min(count, 2), count)), target
    if kind == "copies":
        return donors[:, rng.integers(count, size=count)], target
    if kind == "sizes":
        return (5 + donors) * 10 ** rng.uniform(-3, 3, count), 5 + target
    if kind == "far":
        return 1e6 + donors, 1e6 + 50 + target
    if kind == "a donor":
        return donors, donors[:, 0].copy()
    return rng.integers(2, size=(periods, count)), rng.integers(2, size=periods)


@pytest.mark.parametrize("ridge", [0.0, 1e-6, 0.1, 100.0])
@pytest.mark.parametrize(
    "kind", ["walks", "low rank", "copies", "sizes", "far", "a donor", "zeros and ones"]
)
def test_weights_are_optimal_and_free_of_order_and_units(kind, ridge):
    for periods, count in SHAPES:
        donors, target = problem(kind, periods, count)
        weights = simplex_least_squares(donors, target, ridge)
        assert weights.min() >= 0 and weights.sum() == pytest.approx(1, abs=1e-10)
        size = np.square(donors - target[:, None]).sum(axis=0).max() + ridge
        assert optimality_gap(donors, target, weights, ridge) <= 1e-10 * size
        for unit in (1e-6, 1e6):
            other = simplex_least_squares(unit * donors[:, ::-1], unit * target, unit**2 * ridge)
            np.testing.assert_allclose(other[::-1], weights, atol=1e-6)


@pytest.mark.parametrize("count", [12, 200])
def test_a_perfect_fit_has_the_least_sum_of_squares(count):
    rng = np.random.default_rng(0)
    donors = rng.normal(size=(4, count))
    target = donors @ rng.dirichlet(np.full(count, 0.05))
    w = cp.Variable(count, nonneg=True)
    best = cp.Problem(cp.Minimize(cp.sum_squares(w)), [cp.sum(w) == 1, donors @ w == target])
    best.solve("CLARABEL")
    weights = simplex_least_squares(donors, target)
    np.testing.assert_allclose(donors @ weights, target, atol=1e-9)
    assert weights @ weights == pytest.approx(best.value, abs=1e-7)


def test_identical_donors_share_equally():
    np.testing.assert_allclose(simplex_least_squares(np.ones((5, 4)), np.ones(5)), 0.25)
    np.testing.assert_allclose(simplex_least_squares(np.ones((5, 4)), np.arange(5.0)), 0.25)


@pytest.mark.parametrize(
    ("donors", "target", "ridge"),
    [((4, 0), 4, 0), ((4, 2), 3, 0), ((4,), 4, 0), ((4, 2), 4, -1), ((4, 2), 4, np.nan)],
)
def test_wrong_shapes_and_penalties_are_refused(donors, target, ridge):
    with pytest.raises(ValueError, match="Expected donors of shape"):
        simplex_least_squares(np.ones(donors), np.ones(target), ridge)


def test_small_whole_numbers_are_solved_exactly():
    """SciPy 1.15's nnls returns a wrong answer, silently, on one in a hundred of these."""
    rng = np.random.default_rng(0)
    for _ in range(1000):
        table = rng.integers(-2, 4, (rng.integers(1, 7), rng.integers(2, 8))).astype(float)
        donors, target = table[:, 1:], table[:, 0]
        assert optimality_gap(donors, target, simplex_least_squares(donors, target)) < 1e-7
