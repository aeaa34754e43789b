"""Months of survival after surgery for a tumour, with invented effects that obey Cox's model."""

import numpy as np

from fsopt.datasets.shaped import Shaped

ROWS, MARKERS = 400, 20
PLANTED = {"marker_03": 0.6, "marker_08": -0.5, "marker_15": 0.4}
"""Log hazard ratios for one SD. Age and stage matter too, and sex does not."""
_STAGES = {"I": 0.0, "II": 0.5, "III": 1.0}
_FOR_A_YEAR_OF_AGE = 0.03
_WEIBULL_MONTHS, _WEIBULL_SHAPE = 120, 1.2
"""Survival at stage I and the mean age. A shape over 1 makes the hazard rise with time."""


def frame() -> Shaped:
    rng = np.random.default_rng(19)
    age, stage = rng.normal(64, 10, ROWS).round(), rng.choice(list(_STAGES), ROWS)
    markers = {f"marker_{n:02}": rng.normal(8, 1, ROWS).round(2) for n in range(1, MARKERS + 1)}
    risk = _FOR_A_YEAR_OF_AGE * (age - 64) + np.array([_STAGES[one] for one in stage])
    risk += sum(effect * (markers[name] - 8) for name, effect in PLANTED.items())
    death = _WEIBULL_MONTHS * (rng.exponential(size=ROWS) / np.exp(risk)) ** (1 / _WEIBULL_SHAPE)
    # Patients enter over five years, the study closes three years later, and some drop out.
    last_contact = np.minimum(rng.uniform(36, 96, ROWS), rng.exponential(300, ROWS))
    columns = {
        "age": age,
        "sex": rng.choice(["female", "male"], ROWS),
        "stage": stage,
        **markers,
        "months": np.minimum(death, last_contact).round(1),
        "status": np.where(death <= last_contact, "dead", "alive"),
    }
    return Shaped.of("tumour_cohort", columns, defaults={"target": "status", "time": "months"})
