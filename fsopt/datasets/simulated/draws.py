"""Random draws whose sample moments are the published ones."""

import numpy as np


def scores(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Normal scores, one variable a row, with mean 0, SD 1 and no correlation in this sample.

    Independent draws would miss a published mean by a seventh of an SD at 50 rows, and the
    table's difficulty would then depend on the seed.
    """
    draws = rng.standard_normal((columns, rows))
    draws -= draws.mean(axis=1, keepdims=True)
    # Gram-Schmidt by hand gives the same signs under every LAPACK.
    for index, draw in enumerate(draws):
        for earlier in draws[:index]:
            draw -= (draw * earlier).sum() * earlier
        draw /= np.sqrt((draw * draw).sum())
    return draws * np.sqrt(rows - 1)


def mixed(base: np.ndarray, own: np.ndarray, correlation: float) -> np.ndarray:
    """A score with this correlation to `base`."""
    return correlation * base + np.sqrt(1 - correlation**2) * own


def positive(score: np.ndarray, mean: float, sd: float) -> np.ndarray:
    """Log-normal values in the order of `score`, with this sample mean and SD."""
    spread = np.sqrt(np.log1p((sd / mean) ** 2))
    for _ in range(30):
        values = np.exp(spread * score)
        values *= mean / values.mean()
        spread *= np.sqrt(sd / values.std(ddof=1))
    return values


def stacked(*groups: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([group[name] for group in groups]) for name in groups[0]}
