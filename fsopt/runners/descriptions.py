"""Each method in one sentence, for the manifest and the report's methods paragraph."""

from typing import Any

from fsopt.algorithms.catalogue import Choice
from fsopt.algorithms.optimizers.base import Optimizer
from fsopt.algorithms.pipeline import Method
from fsopt.runners.spec import Spec, brief

_LOSSES = {
    "error": "error rate",
    "smooth": "squared error",
    "mcc": "(1 - MCC)/2",
    "balanced_accuracy": "balanced error rate",
    "auc": "(1 - AUC)",
}


def describe_method(spec: Spec, method: Method) -> str:
    optimizer, search = method.optimizer, method.search
    swarm = isinstance(optimizer.value, Optimizer)
    budget = f" with a population of {search.population} and {search.evaluations:,} evaluations"
    if spec.task == "functions":
        return f"{_named(optimizer, without='transfer')} ran{budget}."
    if spec.task == "clustering":
        if not swarm:
            return f"k-means formed {spec.clusters} clusters on all features, z-scored."
        searcher = _named(optimizer, without="transfer")
        return f"{searcher} searched features and {spec.clusters} centres together{budget}."

    assert method.learner
    steps = [f"{_named(method.screen)} screened the features"] if method.screen else []
    if optimizer.name != "none":
        step = f"{_named(optimizer)} selected features{budget * swarm}"
        if method.scores_subsets:
            loss = (
                "relative squared error" if spec.task == "regression" else _LOSSES[search.fitness]
            )
            scored_by = f" of {_named(method.search_with)}" if method.search_with else ""
            rows = "on the test fold" if method.leaky else f"over {search.inner_folds} inner folds"
            step += (
                f", minimising {search.alpha:g} x the {loss}{scored_by} {rows} + "
                f"{1 - search.alpha:.3g} x the share of features kept"
            )
        steps.append(step + (f", at most {search.max_features}" if search.max_features else ""))
    weighted = ", with class weights" if search.class_weight else ""
    used = "those" if steps else "all features"
    return "; ".join([*steps, f"{_named(method.learner)} was fitted on {used}{weighted}."])


def _named(choice: Choice[Any], without: str = "") -> str:
    listed = ", ".join(
        f"{key} = {brief(value)}"
        for key, value in choice.settings.items()
        if key not in ("name", without) and value is not None and value is not False
    )
    return f"{choice.name} ({listed})" if listed else choice.name
