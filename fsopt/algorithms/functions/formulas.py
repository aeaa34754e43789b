"""The 23 functions of Yao, Liu & Lin 1999, IEEE Trans Evol Comput 3:82, for P x D points."""

import numpy as np

_HOLES = np.array([(x, y) for y in range(-32, 33, 16) for x in range(-32, 33, 16)], dtype=float)
_KOWALIK_A = np.array([1957, 1947, 1735, 1600, 844, 627, 456, 342, 323, 235, 246]) / 1e4
_KOWALIK_B = 1 / np.array([0.25, 0.5, 1, 2, 4, 6, 8, 10, 12, 14, 16])
_HARTMANN_C = np.array([1, 1.2, 3, 3.2])
_HARTMANN_A = {
    3: np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]]),
    6: np.array(
        [
            [10, 3, 17, 3.5, 1.7, 8],
            [0.05, 10, 17, 0.1, 8, 14],
            [3, 3.5, 1.7, 10, 17, 8],
            [17, 8, 0.05, 10, 0.1, 14],
        ]
    ),
}
_HARTMANN_P = {
    3: np.array(
        [
            [0.3689, 0.117, 0.2673],
            [0.4699, 0.4387, 0.747],
            [0.1091, 0.8732, 0.5547],
            [0.03815, 0.5743, 0.8828],
        ]
    ),
    6: np.array(
        [
            [0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886],
            [0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991],
            [0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.665],
            [0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381],
        ]
    ),
}
_SHEKEL_A = np.array(
    [
        [4, 1, 8, 6, 3, 2, 5, 8, 6, 7],
        [4, 1, 8, 6, 7, 9, 5, 1, 2, 3.6],
        [4, 1, 8, 6, 3, 2, 3, 8, 6, 7],
        [4, 1, 8, 6, 7, 9, 3, 1, 2, 3.6],
    ]
).T
_SHEKEL_C = np.array([0.1, 0.2, 0.2, 0.4, 0.4, 0.6, 0.3, 0.7, 0.5, 0.5])


def sphere(x: np.ndarray) -> np.ndarray:
    return (x * x).sum(axis=-1)


def schwefel_2_22(x: np.ndarray) -> np.ndarray:
    size = np.abs(x)
    with np.errstate(over="ignore", invalid="ignore"):  # from about 300 dimensions
        return size.sum(axis=1) + np.fmax(size.prod(axis=1), 0)


def schwefel_1_2(x: np.ndarray) -> np.ndarray:
    return sphere(x.cumsum(axis=1))


def schwefel_2_21(x: np.ndarray) -> np.ndarray:
    return np.abs(x).max(axis=1)


def rosenbrock(x: np.ndarray) -> np.ndarray:
    return 100 * sphere(x[:, 1:] - x[:, :-1] ** 2) + sphere(x[:, :-1] - 1)


def step(x: np.ndarray) -> np.ndarray:
    return sphere(np.floor(x + 0.5))


def quartic(x: np.ndarray) -> np.ndarray:
    return (_positions(x) * (x * x) ** 2).sum(axis=1)


def schwefel_2_26(x: np.ndarray) -> np.ndarray:
    return -(x * np.sin(np.sqrt(np.abs(x)))).sum(axis=1)


def rastrigin(x: np.ndarray) -> np.ndarray:
    return (x * x - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)


def ackley(x: np.ndarray) -> np.ndarray:
    d = x.shape[1]
    ripple = np.exp(np.cos(2 * np.pi * x).sum(axis=1) / d)
    return 20 - 20 * np.exp(-0.2 * np.sqrt(sphere(x) / d)) + (np.e - ripple)


def griewank(x: np.ndarray) -> np.ndarray:
    return sphere(x) / 4000 - np.cos(x / np.sqrt(_positions(x))).prod(axis=1) + 1


def penalised_1(x: np.ndarray) -> np.ndarray:
    gap = (x + 1) / 4
    wave = 10 * np.sin(np.pi * (1 + gap)) ** 2
    inner = wave[:, 0] + _chain(gap, wave) + gap[:, -1] ** 2
    return np.pi / x.shape[1] * inner + _penalty(x, 10)


def penalised_2(x: np.ndarray) -> np.ndarray:
    wave = np.sin(3 * np.pi * x) ** 2
    last = (x[:, -1] - 1) ** 2 * (1 + np.sin(2 * np.pi * x[:, -1]) ** 2)
    return 0.1 * (wave[:, 0] + _chain(x - 1, wave) + last) + _penalty(x, 5)


def foxholes(x: np.ndarray) -> np.ndarray:
    gap = x[:, None] - _HOLES
    return 1 / (0.002 + (1 / (np.arange(1, 26) + sphere(gap * gap * gap))).sum(axis=1))


def kowalik(x: np.ndarray) -> np.ndarray:
    (x1, x2, x3, x4), b = x.T[:, :, None], _KOWALIK_B
    with np.errstate(divide="ignore", invalid="ignore"):  # a clipped point can hit a pole
        return sphere(_KOWALIK_A - x1 * (b * b + b * x2) / (b * b + b * x3 + x4))


def six_hump_camel(points: np.ndarray) -> np.ndarray:
    x, y = points.T
    return 4 * x**2 - 2.1 * x**4 + x**6 / 3 + x * y - 4 * y**2 + 4 * y**4


def branin(points: np.ndarray) -> np.ndarray:
    x, y = points.T
    valley = y - 5.1 * x**2 / (4 * np.pi**2) + 5 * x / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10


def goldstein_price(points: np.ndarray) -> np.ndarray:
    x, y = points.T
    first = 19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2
    second = 18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2
    return (1 + (x + y + 1) ** 2 * first) * (30 + (2 * x - 3 * y) ** 2 * second)


def hartmann(x: np.ndarray) -> np.ndarray:
    a, p = _HARTMANN_A[x.shape[1]], _HARTMANN_P[x.shape[1]]
    return -(_HARTMANN_C * np.exp(-(a * (x[:, None] - p) ** 2).sum(axis=2))).sum(axis=1)


def shekel(x: np.ndarray, wells: int) -> np.ndarray:
    return -(1 / (sphere(x[:, None] - _SHEKEL_A[:wells]) + _SHEKEL_C[:wells])).sum(axis=1)


def _positions(x: np.ndarray) -> np.ndarray:
    return np.arange(1.0, x.shape[1] + 1)


def _chain(gap: np.ndarray, wave: np.ndarray) -> np.ndarray:
    return (gap[:, :-1] ** 2 * (1 + wave[:, 1:])).sum(axis=1)


def _penalty(x: np.ndarray, free: float) -> np.ndarray:
    return 100 * sphere(np.maximum(np.abs(x) - free, 0) ** 2)
