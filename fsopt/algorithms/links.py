"""Between log-odds and probabilities."""

import numpy as np


def logistic(logits: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):  # Infinite odds against give the right risk, of 0.
        return 1 / (1 + np.exp(-logits))


def softmax(logits: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def logit(risks: np.ndarray) -> np.ndarray:
    return np.log(risks / (1 - risks))
