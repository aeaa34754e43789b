"""Arterial blood gases in COVID-19, simulated from Table 2 of the HHOSRL paper.

The haemoglobin fractions sum to 100, SaO2 follows from them, and the acid-base values follow
from pH and PaCO2 by the usual analyser equations. The table prints SDs of 0.34 and 0.32 for pH,
which no living cohort has and its own p of 0.01 rules out, so a tenth of each is used. It lists
sex as a feature but Table 2 omits it: here it is unrelated to severity.
"""

import numpy as np

from fsopt.datasets.shaped import Shaped
from fsopt.datasets.simulated.draws import mixed, positive, scores, stacked

SIZES = {"severe": 21, "nonsevere": 30}
PUBLISHED = {
    "Age": ((61.43, 17.64), (42.30, 11.53)),
    "pH": ((7.46, 0.034), (7.43, 0.032)),
    "PaCO2": ((32.10, 4.20), (37.55, 4.51)),
    "PaO2": ((65.13, 12.45), (103.73, 27.87)),
    "SaO2%": ((92.73, 4.20), (98.03, 1.00)),
    "Hb": ((13.50, 1.98), (14.41, 2.16)),
    "HbO2%": ((91.58, 4.28), (96.51, 0.97)),
    "COHb%": ((1.01, 0.27), (1.02, 0.26)),
    "DeOxyHb%": ((6.84, 4.29), (1.95, 0.98)),
    "MetHb%": ((0.51, 0.28), (0.52, 0.18)),
    "K+": ((3.36, 0.42), (3.32, 0.30)),
    "Na+": ((131.00, 3.72), (136.23, 2.74)),
    "Cl-": ((103.33, 3.37), (107.37, 3.87)),
    "Ca2+": ((1.08, 0.06), (1.12, 0.03)),
    "GLU": ((10.29, 3.58), (8.16, 2.88)),
    "LAC": ((2.35, 1.09), (1.70, 0.62)),
    "AG": ((4.86, 2.20), (4.28, 1.41)),
    "BB": ((-0.24, 2.82), (0.93, 2.48)),
    "BE": ((-0.86, 3.09), (0.77, 2.79)),
    "SB": ((24.02, 2.55), (25.29, 2.15)),
    "AB": ((22.56, 3.21), (24.58, 2.72)),
}
_DERIVED = ("SaO2%", "HbO2%", "Cl-", "BB", "BE", "SB", "AB")


def _group(rng: np.random.Generator, group: int, rows: int) -> dict[str, np.ndarray]:
    moments = {name: pair[group] for name, pair in PUBLISHED.items()}
    drawn = [name for name in PUBLISHED if name not in _DERIVED]
    z = dict(zip(drawn, scores(rng, rows, len(drawn)), strict=True))

    # log AB = log PaCO2 + pH ln 10 + a constant, so the spread of AB implies their correlation.
    gas, bicarbonate = (moments[name][1] / moments[name][0] for name in ("PaCO2", "AB"))
    acid = moments["pH"][1] * np.log(10)
    z["pH"] = mixed(z["PaCO2"], z["pH"], (bicarbonate**2 - gas**2 - acid**2) / (2 * gas * acid))
    # Assumed: the oxygen dissociation curve ties these two closely.
    z["DeOxyHb%"] = mixed(z["PaO2"], z["DeOxyHb%"], -0.9)

    out = {name: positive(z[name], *moments[name]).round(3) for name in drawn}
    out["Age"] = (moments["Age"][0] + moments["Age"][1] * z["Age"]).round()
    out["HbO2%"] = 100 - (out["COHb%"] + out["DeOxyHb%"] + out["MetHb%"])
    out["SaO2%"] = 100 * out["HbO2%"] / (out["HbO2%"] + out["DeOxyHb%"])
    out["AB"] = (0.0307 * out["PaCO2"] * 10 ** (out["pH"] - 6.105)).round(3)
    # The spread of chloride implies how closely sodium follows the other anions.
    others = out["AB"] + out["AG"]
    sd, sodium, chloride = others.std(ddof=1), moments["Na+"][1], moments["Cl-"][1]
    tie = (sodium**2 + sd**2 - chloride**2) / (2 * sodium * sd)
    z["Na+"] = mixed((others - others.mean()) / sd, z["Na+"], tie)
    out["Na+"] = positive(z["Na+"], *moments["Na+"]).round(3)
    out["Cl-"] = out["Na+"] - others
    # Van Slyke's base excess of extracellular fluid, and of blood (which the paper calls BB).
    excess, shift, hb = out["AB"] - 24.8, out["pH"] - 7.4, out["Hb"]
    out["BE"] = excess + 16.2 * shift
    out["BB"] = (1 - 0.014 * hb) * (excess + (1.43 * hb + 7.7) * shift)
    out["SB"] = 24.5 + 0.9 * out["BB"]
    sex = rng.permutation(np.resize(["female", "male"], rows))
    return {"Sex": sex} | {name: out[name] for name in PUBLISHED}


def frame() -> Shaped:
    rng = np.random.default_rng(2)
    columns = stacked(*(_group(rng, group, rows) for group, rows in enumerate(SIZES.values())))
    columns["severity"] = np.repeat(list(SIZES), list(SIZES.values()))
    defaults = {"target": "severity", "positive": "severe"}
    return Shaped.of("covid_blood_gas", columns, defaults=defaults)
