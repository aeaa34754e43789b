"""Wrapper searches, and the faults that users of other tools have reported."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from fsopt.algorithms import subsets
from fsopt.algorithms.catalogue import choose
from fsopt.algorithms.folds import deal_folds
from fsopt.algorithms.optimizers import OPTIMIZERS
from fsopt.algorithms.pipeline import Method, Trainer
from fsopt.algorithms.search import Search
from fsopt.algorithms.training import Training

SEARCHES = ["hcwoa", "pso", "forward", "floating", "exhaustive"]


def planted(rows=60, features=8, seed=0, **extra):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(rows, features)), np.arange(rows) % 2
    X[:, :2] += 1.5 * y[:, None]
    return Training(X=X, y=y, n_classes=2, categorical=np.zeros(features, dtype=bool), **extra)


def select(training, optimizer, learner="knn", seed=0, **search):
    method = Method(
        optimizer=choose("optimizer", optimizer),
        learner=choose("classifier", learner),
        search=Search(**search),
    )
    names = tuple(f"f{at}" for at in range(training.X.shape[1]))
    return Trainer(training, (seed,)).select(method.for_table(training, names, ("a", "b")))


def oracle_fitness(training, mask):
    rng = np.random.default_rng(Trainer(training, (0,)).seed("learner"))
    folds = PredefinedSplit(deal_folds(training.y, 2, None, 5, rng))
    scores = cross_val_score(
        KNeighborsClassifier(), scale(training.X)[:, mask], training.y, cv=folds
    )
    return 0.99 * (1 - scores.mean()) + 0.01 * mask.mean()


@pytest.fixture
def proposed(monkeypatch):
    """Every bit string that is scored."""
    seen, call = [], subsets.SubsetFitness.__call__
    monkeypatch.setattr(
        subsets.SubsetFitness,
        "__call__",
        lambda self, bits: seen.extend(bits.copy()) or call(self, bits),
    )
    return seen


@pytest.mark.parametrize("optimizer", SEARCHES)
def test_scoring_the_returned_subset_again_gives_its_fitness(optimizer, proposed):
    training = planted(rows=63)
    found = select(training, optimizer, evaluations=200)
    assert found.mask.tolist() in [bits.tolist() for bits in proposed]
    assert found.fitness == pytest.approx(oracle_fitness(training, found.mask))


@pytest.mark.parametrize("optimizer", [*OPTIMIZERS, "forward", "floating"])
def test_an_odd_budget_is_not_exceeded_and_the_empty_subset_never_wins(optimizer, proposed):
    training = planted(features=2)
    training.X[:] = 1.0  # So that nothing beats guessing, and only the size could decide.
    found = select(training, optimizer, evaluations=1001, population=20, alpha=0.01)
    assert found.mask.sum() == 1
    assert found.evaluations == len(proposed) <= 1001


def test_exhaustive_search_finds_the_true_optimum_and_front():
    training = planted(features=5)
    masks = [
        np.isin(range(5), kept) for size in range(1, 6) for kept in combinations(range(5), size)
    ]
    fitness = [oracle_fitness(training, mask) for mask in masks]
    found = select(training, "exhaustive")
    assert (found.evaluations, found.fitness) == (31, pytest.approx(min(fitness)))
    for size, loss in found.details["front"]:
        best = min(value for value, mask in zip(fitness, masks, strict=True) if mask.sum() == size)
        assert 0.99 * loss + 0.01 * size / 5 == pytest.approx(best)


def test_floating_selection_drops_a_feature_that_others_make_redundant():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 300))
    X = np.column_stack([a + b + 0.8 * rng.normal(size=300), a, b])
    training = Training(X=X, y=(a + b > 0).astype(int), n_classes=2, categorical=np.zeros(3, bool))
    found = {name: select(training, name, "kelm", alpha=0.85) for name in ("forward", "floating")}
    assert found["forward"].mask[0]
    assert found["floating"].mask.tolist() == [False, True, True]


@pytest.mark.parametrize("optimizer", ["hcwoa", "pso", "ga", "forward"])
def test_every_candidate_obeys_max_features_and_keep(optimizer, proposed):
    training = planted(features=2000)
    training.X[:, :200] += 0.7 * training.y[:, None]
    found = select(training, optimizer, max_features=10, keep="f1999")
    assert all(bits.sum() <= 10 and bits[1999] for bits in proposed)
    assert found.mask[:200].sum() >= 3, "by chance, 0.9 of the nine free places would be planted"


@pytest.mark.parametrize("learner", ["kelm", "knn", "svm", {"name": "kelm", "tune": True}])
def test_the_cache_changes_nothing(learner):
    cached, plain = (select(planted(), "hcwoa", learner, cache=on) for on in (True, False))
    assert (cached.mask.tolist(), cached.curve.tolist()) == (
        plain.mask.tolist(),
        plain.curve.tolist(),
    )
    assert cached.details == plain.details


def test_groups_stay_together_in_the_inner_folds():
    """Each subject's rows are near copies, so a split subject would be recognised."""
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 6)
    X = rng.normal(size=(40, 4))[groups] + 0.01 * rng.normal(size=(240, 4))
    rows = {"X": X, "y": groups % 2, "n_classes": 2, "categorical": np.zeros(4, dtype=bool)}
    assert select(Training(**rows), "exhaustive").fitness < 0.05
    assert select(Training(**rows, groups=groups), "exhaustive").fitness > 0.2


def test_a_category_is_selected_whole():
    training = planted(rows=120, features=4)
    training.X[:, :2] = np.random.default_rng(1).normal(size=(120, 2))
    training.X[:, 2] = training.y + 2 * (np.arange(120) // 2 % 3)  # No threshold on codes splits y.
    training.categorical[2] = True
    assert select(training, "exhaustive", "kelm").mask.tolist() == [False, False, True, False]


@pytest.mark.parametrize("optimizer", ["none", "pso", "forward", "top_k"])
def test_tuning_finds_the_narrow_kernel_that_a_chequerboard_needs(optimizer):
    X = np.random.default_rng(0).uniform(0, 4, size=(400, 2))
    y = X.astype(int).sum(axis=1) % 2
    training = Training(X=X, y=y, n_classes=2, categorical=np.zeros(2, dtype=bool))
    chooser = {"name": "top_k", "k": 2} if optimizer == "top_k" else optimizer
    found = select(training, chooser, {"name": "kelm", "tune": True}, evaluations=200)
    assert found.mask.all()
    assert found.details["tuned"]["width_factor"] <= 0.5


@pytest.mark.parametrize("learner", ["kelm", "knn", "svm", "elm", "logistic"])
@pytest.mark.parametrize("weights", ["balanced", {"b": 9}])
def test_class_weights_raise_the_rare_classs_recall(learner, weights):
    rng = np.random.default_rng(0)
    y = (np.arange(1200) % 10 == 0).astype(int)
    X = rng.normal(size=(1200, 2)) + 0.7 * y[:, None]
    training = Training(X=X[:300], y=y[:300], n_classes=2, categorical=np.zeros(2, dtype=bool))
    trainer, choice, recalls = Trainer(training, (0,)), choose("classifier", learner), []
    for search in Search(), Search(class_weight=weights):
        method = Method(optimizer=choose("optimizer", "none"), learner=choice, search=search)
        per_class = trainer.class_weights(method.for_table(training, ("u", "v"), ("a", "b")))
        predictor = trainer.fit(choice.value, np.ones(2, dtype=bool), per_class)
        recalls.append((predictor.outputs(X[300:])[y[300:] == 1] > 0).mean())
    assert recalls[1] > recalls[0] + 0.25
