from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsopt.algorithms.optimizers import OPTIMIZERS
from fsopt.algorithms.problem import BinaryProblem, Problem, curve_grid


@given(
    values=st.lists(st.floats(), min_size=1, max_size=200),
    batches=st.lists(st.integers(1, 40), min_size=1, max_size=5),
)
def test_the_curve_is_exact_however_points_are_batched(values, batches):
    supply = iter(values)
    problem = Problem(lambda x: np.array([next(supply) for _ in x]), [0], [1], len(values))

    def search():
        while True:
            for size in batches:
                with suppress(Exception):  # must not swallow the end of the run
                    problem.start(size)

    outcome = problem.run(search, "steep", np.random.default_rng(0))
    ranked = [np.inf if np.isnan(value) else value for value in values]
    assert outcome.curve.tolist() == [min(ranked[:count]) for count in outcome.curve_at]
    assert (outcome.fitness, outcome.evaluations) == (min(ranked), len(values))


def test_the_grid_is_even_and_ends_at_the_budget():
    assert curve_grid(1000).tolist() == list(range(20, 1001, 20))
    assert curve_grid(3).tolist() == [1, 2, 3]
    assert set(np.diff(curve_grid(1001))) == {20, 21}


def test_moves_are_clipped_and_nan_never_reaches_the_objective():
    problem = Problem(np.sum, [0, -1, 2, 0], [1, 1, 3, 1], 1)
    moved = np.array([[5, -np.inf, np.nan, 0.25]])
    assert problem.settle(moved, moved).tolist() == [[1, -1, 2, 0.25]]


@pytest.mark.parametrize(
    ("lower", "upper", "budget"), [([1], [0], 5), ([0], [np.inf], 5), ([], [], 5), ([0], [1], 0)]
)
def test_impossible_problems_are_refused(lower, upper, budget):
    with pytest.raises(ValueError, match=r"bounds|budget"):
        Problem(np.sum, lower, upper, budget)


def test_an_objective_of_one_point_is_refused():
    with pytest.raises(ValueError, match=r"shape \(\) for 4 points"):
        OPTIMIZERS["woa"]().minimise(Problem(np.sum, [0], [1], 9), 4, np.random.default_rng(0))


def test_a_problem_can_be_solved_twice():
    problem = Problem(lambda x: (x * x).sum(axis=1), [-1, -1], [1, 1], 100)
    first, again = (
        OPTIMIZERS["woa"]().minimise(problem, 5, np.random.default_rng(0)) for _ in range(2)
    )
    assert np.array_equal(first.curve, again.curve)


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_a_single_evaluation_finds_a_subset_that_is_not_empty(dimension):
    problem = BinaryProblem(lambda masks: np.ones(len(masks)), dimension, 1)
    for seed in range(30):
        assert OPTIMIZERS["woa"]().minimise(problem, 5, np.random.default_rng(seed)).best.any()


def test_the_optimizer_is_given_the_repaired_masks():
    problem = BinaryProblem(lambda m: m.sum(axis=1), 3, 9, lambda m, rng: m | [True, False, False])
    seen = []

    def search():
        while True:
            seen.append(problem.score(np.zeros((2, 3))))

    assert problem.run(search, "steep", np.random.default_rng(0)).best.tolist() == [1, 0, 0]
    assert [part.tolist() for part in seen[0]] == [[[1, 0, 0]] * 2, [1, 1]]


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_no_optimizer_gets_round_the_repair(name):
    def at_most_three(masks, rng):
        return masks & (masks.cumsum(axis=1) <= 3)

    def objective(masks):
        assert masks.dtype == bool
        assert masks.sum(axis=1).max() <= 3
        return -masks.sum(axis=1)

    problem = BinaryProblem(objective, 40, 300, at_most_three)
    outcome = OPTIMIZERS[name]().minimise(problem, 10, np.random.default_rng(0))
    assert outcome.best.sum() == 3 == -outcome.fitness
