"""The Gaussian kernel exp(-squared distance / width), as KELM and the SVM share it."""

import numpy as np


def kernel_widths(fixed: float | None, masks: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Unless fixed, the total variance of each mask's columns: for z-scores, their number."""
    if fixed:
        return np.full(len(masks), fixed)
    total = np.einsum("ij,j->i", masks, variances)
    return np.where(total > 0, total, 1.0)


def kernel_width(fixed: float | None, Z: np.ndarray) -> float:
    return float(kernel_widths(fixed, np.ones((1, Z.shape[1]), dtype=bool), Z.var(axis=0))[0])


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    centre = B.mean(axis=0)  # Keeps the distances accurate on unscaled data.
    A, B = A - centre, B - centre
    return np.einsum("ij,ij->i", A, A)[:, None] - 2 * A @ B.T + np.einsum("ij,ij->i", B, B)


def gaussian_kernel(A: np.ndarray, B: np.ndarray, width: float) -> np.ndarray:
    """It works in place, which is quicker than going through `squared_distances`."""
    if len(B):
        A, B = A - B[0], B - B[0]
    kernel = A @ B.T
    kernel -= 0.5 * np.einsum("ij,ij->i", A, A)[:, None]
    kernel -= 0.5 * np.einsum("ij,ij->i", B, B)
    kernel *= 2 / width
    return np.exp(kernel, out=kernel)
