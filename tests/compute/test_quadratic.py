import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from poise.compute.kernel import Kernel
from poise.compute.quadratic import PRICE, Inequalities, Quadratic, minimise


@Kernel
def minimise_kernel(problem, inequalities, x):
    minimise(problem, inequalities, x)


@given(st.integers(0, 10**6), st.integers(1, 8), st.integers(0, 6))
def test_the_answer_meets_the_conditions_for_a_minimum(seed, size, count):
    rng = np.random.default_rng(seed)
    root, (b, x) = rng.normal(size=(size, size)), rng.normal(size=(2, size))
    A, (lower, upper) = root @ root.T + 0.1 * np.eye(size), np.sort(rng.normal(size=(2, size)), axis=0)
    G, floors = rng.normal(size=(count, size)), rng.normal(-1, 1, count)
    minimise_kernel.run(Quadratic(A, b, lower, upper), Inequalities(G, floors), x)
    gradient = A @ x - b - PRICE * G.T @ (floors - G @ x).clip(0)
    assert ((lower <= x) & (x <= upper)).all()
    assert np.abs((x - gradient).clip(lower, upper) - x).max() < 1e-6
