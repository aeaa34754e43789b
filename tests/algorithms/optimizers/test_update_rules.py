"""Moves worked out from the papers' equations, with every random draw fixed."""

import math
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from fsopt.algorithms.optimizers import (
    OPTIMIZERS,
    alcpso,
    alo,
    doa,
    fa,
    gsa,
    gwo,
    hcwoa,
    idoa,
    lshade,
    mfo,
    ssa,
    woa,
)
from fsopt.algorithms.problem import Problem


class Fixed:
    """A generator whose uniforms are all u and whose normals are all z."""

    def __init__(self, u, z=0.5):
        self.random = lambda shape=None: u if shape is None else np.full(shape, u)
        self.uniform = lambda low, high: low + u * (high - low)
        self.standard_normal = lambda shape: np.full(shape, z)
        self.permutation = lambda n: np.arange(n)[::-1]


def column(*values):
    return np.array(values, dtype=float)[:, None]


def batches(name, u, start=(1, 2, 4, 8), budget=400, **parameters):
    """What is scored after `start`, minimising x^2 on [-10, 20]. At first g = 1 and s = 0.01."""
    seen = []
    problem = Problem(lambda x: seen.append(x[:, 0].tolist()) or x[:, 0] ** 2, [-10], [20], budget)
    problem.start = lambda population: problem.score(column(*start))
    OPTIMIZERS[name](**parameters).minimise(problem, len(start), Fixed(u))
    return seen[1:]


X = np.array([1.0, 2, 4, 8])


def test_woa():
    x, best = column(1, 2, 4, 8), np.array([1.0])
    # s = 0.5, u = 0.25: A = -0.5 and C = 0.5, around the best point.
    assert woa.whale_move(x, best, 0.5, Fixed(0.25))[:, 0] == approx([1.25, 1.75, 2.75, 4.75])
    # s = 0: A = -1, around member 1.
    assert woa.whale_move(x, best, 0, Fixed(0.25))[:, 0] == approx([2, 3, 5, 9])
    # u = 0.75: the spiral, with l = -0.5.
    assert woa.whale_move(x, best, 0, Fixed(0.75))[:, 0] == approx(1 - (X - 1) * math.exp(-0.5))


def recombined(ranked, draws, block_size=0, one_block=False):
    children = np.empty_like(ranked[1:])
    mutation = np.empty(children.shape, dtype=np.int8)
    hcwoa.recombine(ranked, min(3, len(ranked)), block_size, one_block, draws, children, mutation)
    return children, mutation


def test_hcwoa():
    # Blocks of 2, 2 and 3, as a remainder of 1 is merged. The first and last are swapped.
    crossover, halves = [0, 0.9, 0, 0, 0, 0, 0.9], [0, 0.75, 0.5, 0, 0, 0, 0]
    draws = np.array([[*crossover, *halves, 0, 0, 0, 0.9, 0.5]])
    ranked = np.array([np.arange(10.0, 17), np.arange(7.0)])
    children, mutation = recombined(ranked, draws)
    assert children.tolist() == [[4, 5, 16, 2, 3, 0, 11]]
    assert mutation.tolist() == [[0, 1, 1, 0, 2, 1, 0]]
    assert recombined(ranked, draws, one_block=True)[1].tolist() == [[0, 0, 0, 0, 2, 0, 0]]


@given(n=st.integers(2, 12), d=st.integers(1, 30), size=st.sampled_from([0, 2, 3, 99]))
def test_hcwoa_children_permute_a_whale_and_a_mate_of_another_group(n, d, size):
    ranked = np.arange(n * d, dtype=float).reshape(n, d)
    draws = np.random.default_rng(n * d).random((n - 1, 2 * d + 5))
    children, mutation = recombined(ranked, draws, size)
    group = np.arange(n) * min(3, n) // n
    for whale, child in enumerate(children.astype(int), 1):
        assert sorted(child % d) == list(range(d))
        mates = set(child // d) - {whale}
        assert len(mates) <= 1
        assert all(group[mate] != group[whale] for mate in mates)
    share = (mutation > 0).mean(axis=1)
    assert (share == 1).all() if d == 1 else ((share >= 1 / 3) & (share <= 2 / 3)).all()


@pytest.mark.parametrize(
    ("u", "expected"),
    [
        (0.1, 1 - 0.1 * abs(1 - 0.2 * X)),  # E = -1.584: perch by member 0
        (0.9, (1 - 3.75) - 0.9 * 17 + 0 * X),  # E = 1.584: perch by the flock
        (0.7, (1 - X) - 0.792 * abs(1.4 - X)),  # soft besiege
        (0.6, 1 - 0.396 * abs(1 - X)),  # hard besiege
        (0.3, 1 + 0.792 * abs(0.6 - X)),  # soft dive
        (0.4, 1 + 0.396 * abs(0.8 - 3.75) + 0 * X),  # hard dive
    ],
)
def test_hho(u, expected):
    assert batches("hho", u)[0] == approx(expected.clip(-10, 20))


def test_hho_retries_only_failed_dives_with_a_levy_step():
    top = math.gamma(2.5) * math.sin(0.75 * math.pi)
    sigma = (top / (math.gamma(1.25) * 1.5 * 2**0.25)) ** (2 / 3)
    dive, retry, *_ = batches("hho", 0.4)
    assert retry == approx([dive[0] + 0.4 * sigma * 0.5 / 0.5 ** (2 / 3)] * 2)


def test_hhosrl_reflects_in_the_centre_of_the_box():
    swept, reflected, *_ = batches("hhosrl", 0.6)
    assert reflected == approx(2.36 * 5 - 1.36 * np.array(swept))


def test_pso():
    first, second, *_ = batches("pso", 0.5)
    assert first == approx([1, 1, 1, 2])  # the last step is limited to 6
    w = 0.9 - 0.7 * 0.02
    assert second == approx([1, 1 - w, 1 - 3 * w, 2 - 6])


def test_alcpso_bounces():
    problem = Problem(np.sum, [0], [10], 1)
    assert alcpso.bounce(column(-2, 5, 13), problem)[:, 0].tolist() == [2, 5, 7]


def test_alcpso_challenges_a_leader_that_stalls():
    sizes = []
    flat = Problem(lambda x: sizes.append(len(x)) or np.zeros(len(x)), [0], [1], 42)
    OPTIMIZERS["alcpso"](lifespan=6).minimise(flat, 5, np.random.default_rng(0))
    # Age and lifespan meet after 3 sweeps. The challenger fails, so another comes a sweep later.
    assert sizes == [5, 5, 5, 5, 1, 5, 5, 5, 1, 5]


def test_gwo():
    # Leaders 1, 2 and 4; A = 0.99 and C = 1.5.
    expected = [np.mean([lead - 0.99 * abs(1.5 * lead - x) for lead in X[:3]]) for x in X]
    assert batches("gwo", 0.75)[0] == approx(expected)
    leaders, scores = column(10, 20, 30), [1.0, 2.0, 3.0]
    gwo.promote(leaders, scores, column(5, 6, 7, 8), np.array([0.5, 2, 2.5, 9]))
    assert (leaders[:, 0].tolist(), scores) == ([5, 20, 7], [0.5, 2, 2.5])


def test_mfo():
    # 2.5 flames round up to 3, and l = 0. The last moth circles flame 3 at flame 4's distance.
    moved = mfo.moth_move(column(0, 0, 0, 0), column(1, 2, 4, 8), 0.5, Fixed(0.4))
    assert moved[:, 0] == approx([2, 4, 8, 12])


def test_gsa():
    x, mass = np.array([[0.0, 0], [3, 4], [0, 1]]), np.array([0.25, 0.75, 0])
    pull = gsa.attraction(x, mass, np.array([1]), False, np.random.default_rng(0))
    u = np.random.default_rng(0).random((2, 2))
    assert pull == approx(0.75 * np.array([u[0] * [0.6, 0.8], [0, 0], u[1] / math.sqrt(2)]))


def test_fa():
    x, f = column(0, 1, 1), np.array([0.0, 5, 5])
    moved = fa.fly(x, f, math.log(2), np.array([2.0]), np.random.default_rng(0))
    noise = 2 * (np.random.default_rng(0).random(2) - 0.5)
    assert moved[:, 0] == approx([0, *(0.4 + noise)])  # b = 0.6, and equals do not attract


def test_alo():
    assert [alo.shrinkage(s) for s in (0.1, 0.2, 0.6, 0.8, 0.92, 1)] == approx(
        [1, 21, 601, 8001, 92001, 1000001]
    )
    walks = alo.random_walks(50, np.random.default_rng(0))
    assert (set(walks.min(axis=0)), set(walks.max(axis=0))) == ({0}, {1})
    steps = np.diff(walks, axis=0)
    assert np.allclose(np.abs(steps), np.abs(steps[0]))
    assert (steps > 0).mean() == approx(0.5, abs=0.01)


def test_ssa():
    lead = 1 + 2 * math.exp(-(0.04**2)) * 8
    assert batches("ssa", 0.6)[0] == approx([lead, lead, (4 + lead) / 2, 5 + lead / 4])


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=70))
def test_salps_follow_as_if_in_turn(values):
    chain = column(*values)
    ssa.follow(chain)
    for i in range(1, len(values)):
        values[i] = (values[i] + values[i - 1]) / 2
    assert chain[:, 0] == approx(values)


def test_ba():
    first, second, *_ = batches("ba", 0.25)
    assert first == approx([1, 1.5, 2.5, 4.5])
    assert second == approx([1, 0.75, 0.25, -0.75])  # velocity accumulates


def test_de():
    # With u = 0 the partners are the first three others, and the scale factor is 0.2.
    assert batches("de", 0.0)[0] == approx([2 - 0.8, 1 - 0.8, 1 - 1.2, 1 - 0.4])


@pytest.mark.parametrize("name", ["decls", "cgpso"])
def test_chaotic_probes(name):
    # After 8 evaluations the probes ignore the best point, and follow the logistic map from 0.1.
    chaos = np.array([0.36, 0.9216, 0.28901376, 0.82193923])
    assert batches(name, 0.1)[1] == approx(-10 + 30 * chaos)


def test_sca_and_scsfs():
    swept = X + 1.98 * abs(0.5 - X)
    assert batches("sca", 0.25)[0] == approx(swept.clip(max=20))
    # ln t / t is 0 in the first iteration.
    assert batches("scsfs", 0.25)[1] == approx(1.25 - 0.25 * swept.clip(max=20))


def test_sfs():
    first, second, updated, *_ = batches("sfs", 0.6)
    assert first == second == approx(1.5 - 0.5 * X)
    # The points are now 1, 0.5, -0.5 and -2.5; those ranked third and fourth move.
    assert updated == approx([-2.5 - 0.6 * (-2.5 - 1), 1 - 0.6 * (1 + 2.5)])


def test_poa():
    towards, local, *_ = batches("poa", 0.25)  # the prey is 2, and I = 2
    assert towards == approx([0.75, 2, 2.5, 4.5])
    assert local == approx(np.array(towards) * (1 - 0.2 * 0.98 * 0.5))


def test_doa():
    x, f, best = column(1, 2, 4, 8), X**2, np.array([1.0])
    pack = doa.Pack(4, Fixed(0.75))  # beta1 = 1 and beta2 = 0.5
    # Scavenging from member 3, while the weakest regroups with members 3 and 2.
    assert pack.move(x, f, best)[:, 0] == approx([*(math.exp(0.5) * 8 + X[:3]) / 2, 7])
    pack = doa.Pack(4, Fixed(0.375))  # beta1 = -0.5 and beta2 = -0.25: a chase of member 1
    assert pack.move(x, f, best)[:3, 0] == approx(1 - 0.5 * math.exp(-0.25) * (2 - X[:3]))
    pack = doa.Pack(4, Fixed(0.25))  # beta1 = -1: an attack with members 0 and 1
    assert pack.move(x, f, best)[:3, 0] == approx(-(1.5 - X[:3]) - 1)


def test_idoa_starts_chaotically_and_mutates_one_coordinate_at_a_time():
    assert idoa.cubic_map(0.3, 3) == approx([0.707889, 0.915746, 0.383269], abs=1e-6)
    seen, tick = [], count()

    def ever_better(x):
        seen.append(x.copy())
        return np.array([-next(tick) for _ in x])

    problem = Problem(ever_better, [-9] * 3, [9] * 3, 11)
    OPTIMIZERS["idoa"]().minimise(problem, 4, np.random.default_rng(0))
    assert seen[0].ravel() == approx(-9 + 18 * idoa.cubic_map(0.3, 12))
    assert np.array_equal(np.diff(np.concatenate(seen)[7:], axis=0) != 0, np.eye(3))


def test_ga_blends_within_half_a_gap_of_its_parents():
    seen = []
    problem = Problem(lambda x: seen.append(x) or np.zeros(len(x)), [-9], [9], 1999)
    problem.start = lambda population: problem.score(column(*[0, 1] * 500))
    OPTIMIZERS["ga"](mutation_rate=0).minimise(problem, 1000, np.random.default_rng(0))
    assert (seen[1].min(), seen[1].max()) == approx((-0.5, 1.5), abs=0.03)


def test_lshade():
    assert lshade.lehmer_mean(np.array([1.0, 0.5]), np.array([1, 2])) == 0.75
    drawn = lshade.scale_factors(np.full(5000, 0.2), np.random.default_rng(0))
    cauchy = stats.cauchy(0.2, 0.1).rvs(9000, random_state=0)
    assert stats.ks_2samp(drawn, cauchy[cauchy > 0].clip(max=1)).pvalue > 0.001

    sizes = []
    problem = Problem(lambda x: sizes.append(len(x)) or (x * x).sum(axis=1), [-1] * 5, 1, 10_000)
    assert OPTIMIZERS["lshade"]().minimise(problem, 20, np.random.default_rng(0)).fitness < 1e-10
    assert (sizes[0], sizes[-2]) == (90, 4)
    assert sizes == sorted(sizes, reverse=True)
