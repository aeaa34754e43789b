import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fsopt.algorithms.learners.steps import Trees
from fsopt.algorithms.sharing.pruning import pruned

NEAR = st.integers(-200, 200)


@given(NEAR, NEAR, NEAR)
def test_an_imputed_value_keeps_its_side_of_a_rounded_threshold(cut, fill, rounded):
    children, values = np.array([[1, 2], [1, 1], [2, 2]]), np.c_[[0.0, 0, 1]]
    cuts = np.full(3, (cut + 0.5) / 1000)
    stump = Trees(np.array([0]), children, np.zeros(3, int), cuts, values, 1, 1.0)
    imputed, probes = np.c_[[fill, rounded]] / 1000, np.linspace(-2, 2, 50)[:, None]
    shared = pruned(stump, np.array([0, 20, 20]), 5, probes, imputed)
    assert shared.outputs(imputed).ravel().tolist() == [fill > cut] * 2
