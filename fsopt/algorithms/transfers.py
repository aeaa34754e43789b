"""Transfer functions, which turn a continuous move into bits.

S1-S4 and V1-V4: Mirjalili & Lewis 2013, Swarm Evol Comput 9:1. Steep: HHOSRL's Eq. 12.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np

from fsopt.algorithms.links import logistic

Transfer = Literal["s1", "s2", "s3", "s4", "v1", "v2", "v3", "v4", "steep"]
_V_SHAPED = "v1", "v2", "v3", "v4"


def _erf(v: np.ndarray) -> np.ndarray:
    from scipy.special import erf

    return erf(v)


PROBABILITY: dict[Transfer, Callable[[np.ndarray], np.ndarray]] = {
    "s1": lambda v: logistic(2 * v),
    "s2": logistic,
    "s3": lambda v: logistic(v / 2),
    "s4": lambda v: logistic(v / 3),
    "v1": lambda v: np.abs(_erf(v * np.sqrt(np.pi) / 2)),
    "v2": lambda v: np.abs(np.tanh(v)),
    "v3": lambda v: np.abs(v) / np.hypot(1, v),
    "v4": lambda v: np.abs(2 / np.pi * np.arctan(np.pi / 2 * v)),
    "steep": lambda v: logistic(10 * (v - 0.5)),
}


def binarise(
    transfer: Transfer,
    moved: np.ndarray,
    origin: np.ndarray,
    velocity: np.ndarray | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Masks for an unclipped move from the bits `origin`.

    A V transfer flips bits by the size of the step. An S transfer sets them by the velocity if
    the optimizer has one, else by the new position. Steep always reads the position.
    """
    chance, draws = PROBABILITY[transfer], rng.random(moved.shape)
    if transfer in _V_SHAPED:
        return (draws < chance(moved - origin)) ^ (origin > 0.5)
    return draws < chance(moved if velocity is None or transfer == "steep" else velocity)
