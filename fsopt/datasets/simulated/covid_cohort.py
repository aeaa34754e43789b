"""Two hundred COVID-19 patients with hypertension, in the manner of the IDOA paper.

Two planted groups differ in six of twenty features and in their outcomes. The groups, the
choice of features and every effect size are invented: they are not findings of the paper.
"""

import numpy as np

from fsopt.datasets.shaped import Shaped

SIZES = (120, 80)
# Median, SD of the logarithm, decimals, and the frail group's shift in those SDs.
_MEASURES = {
    "Age": (55, 0.11, 0, 2.5),
    "Lymphocytes": (1.6, 0.22, 2, -2.5),
    "CRP": (8, 0.3, 1, 2.5),
    "LDH": (190, 0.16, 0, 2.5),
    "D-dimer": (0.4, 0.28, 2, 2.5),
    "NT-proBNP": (110, 0.3, 0, 2.5),
    "WBC": (5.8, 0.28, 1, 0),
    "Eosinophils": (0.08, 0.45, 2, 0),
    "ESR": (18, 0.4, 0, 0),
    "AST": (26, 0.3, 0, 0),
    "ALT": (24, 0.4, 0, 0),
    "Bilirubin": (10, 0.3, 1, 0),
    "Creatinine": (75, 0.22, 0, 0),
    "Ferritin": (220, 0.45, 0, 0),
    "N gene Ct": (27, 0.15, 1, 0),
}
_CATEGORIES = {
    "Sex": {"female": 0.48, "male": 0.52},
    "Hypertension grade": {"grade 1": 0.4, "grade 2": 0.35, "grade 3": 0.25},
    "ACEI or ARB": {"no": 0.6, "yes": 0.4},
    "Fever": {"no": 0.45, "yes": 0.55},
    "Cough": {"no": 0.35, "yes": 0.65},
}


def planted_groups() -> np.ndarray:
    """Each row's group: 1 for the frail one."""
    return np.random.default_rng(50).permutation(np.repeat([0, 1], SIZES))


def frame() -> Shaped:
    rng = np.random.default_rng(5)
    frail = planted_groups()
    columns = {
        name: rng.lognormal(np.log(median) + shift * spread * frail, spread).round(decimals)
        for name, (median, spread, decimals, shift) in _MEASURES.items()
    }
    for name, shares in _CATEGORIES.items():
        columns[name] = rng.choice(list(shares), len(frail), p=list(shares.values()))

    stay = rng.lognormal(np.log(9) + 0.5 * frail, 0.3).round()
    negative = rng.lognormal(np.log(10) + 0.4 * frail, 0.3).round()
    rebound = rng.random(len(frail)) < 0.05 + 0.15 * frail
    death = rng.random(len(frail)) < 0.01 + 0.09 * frail
    poor = (stay > 14) | (negative > 16) | rebound | death
    outcomes = {
        "hospital_days": stay,
        "days_to_negative_test": negative,
        "rebound": np.where(rebound, "yes", "no"),
        "death": np.where(death, "yes", "no"),
        "poor_prognosis": np.where(poor, "yes", "no"),
    }
    defaults = {"target": "poor_prognosis", "outcomes": list(outcomes)}
    return Shaped.of("covid_cohort", columns | outcomes, annotations=outcomes, defaults=defaults)
