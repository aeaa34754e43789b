import numpy as np
import pytest

from fsopt.algorithms.training import Training


@pytest.fixture(scope="session")
def table():
    def build(X, y, categories=(), **others):
        X, y = np.asarray(X, dtype=float), np.asarray(y)
        return Training(
            X=X,
            y=y,
            n_classes=0 if y.dtype == float else int(y.max()) + 1,
            categorical=np.isin(np.arange(X.shape[1]), categories),
            **others,
        )

    return build
