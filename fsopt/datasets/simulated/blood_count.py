"""Complete blood counts of the kind that the SCSFS paper uses, from typical adult values.

An analyser measures RBC, MCV and HGB, and computes HCT, MCH and MCHC from them. MCH and MCHC
therefore give the target away, up to the rounding of the printout.
"""

import numpy as np

from fsopt.datasets.shaped import Shaped

ROWS = 400


def frame() -> Shaped:
    rng = np.random.default_rng(3)
    male = rng.random(ROWS) < 0.5
    # Iron deficiency makes red cells fewer, smaller, paler and more varied.
    deficiency = rng.gamma(4, 0.25, ROWS) * (rng.random(ROWS) < np.where(male, 0.15, 0.35))
    rbc = rng.normal(4.5 + 0.5 * male - 0.4 * deficiency, 0.45)
    mcv = rng.normal(89 - 13 * deficiency, 4.5)
    mchc = rng.normal(33.5 - 2 * deficiency, 1.0)
    hct = rbc * mcv / 10
    hgb = hct * mchc / 100
    columns = {
        "Age": rng.integers(18, 86, ROWS),
        "Sex": np.where(male, "male", "female"),
        "RBC": rbc.round(2),
        "HCT": hct.round(1),
        "MCV": mcv.round(1),
        "MCH": (10 * hgb / rbc).round(1),
        "MCHC": mchc.round(1),
        "RDW": rng.normal(13.2 + 3 * deficiency, 0.8).round(1),
        "WBC": rng.lognormal(np.log(7), 0.28, ROWS).round(1),
        "PLT": rng.lognormal(np.log(250) + 0.15 * deficiency, 0.25).round(),
        "HGB": hgb.round(1),
    }
    return Shaped.of("blood_count", columns, defaults={"target": "HGB"})
