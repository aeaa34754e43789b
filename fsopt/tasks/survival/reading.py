"""A survival model's answer for one subject, in words."""

import math

from fsopt.algorithms.stored import Arrays
from fsopt.results.model import Prediction
from fsopt.results.reading import TYPICAL, Measure, Reading, chance
from fsopt.tasks.survival.horizons import written
from fsopt.tasks.survival.prognosis import column_name


def survival_reading(event: str, arrays: Arrays, prediction: Prediction) -> Reading:
    risks = [
        (
            f"{arrays['time_column']} = {written(time)}",
            chance(1 - prediction.figures[column_name(time)][0]),
        )
        for time in arrays["horizons"]
    ]
    return Reading(
        heading=f"Risk of the event ({event}) by {risks[-1][0]}",
        answer=risks[-1][1],
        details=[(f"By {time}", risk) for time, risk in risks],
        note="The risks are estimates. They hold for subjects like the study's.",
        measure=Measure(
            lambda _: f"Beside {TYPICAL.lower()}, these values multiply the hazard by:",
            lambda change: f"{math.exp(arrays['shrinkage'].item() * change):.2f}",
        ),
    )
