"""Blood counts of mice, simulated from Table 2 of the HCWOA paper.

Fourteen indicators are drawn, and the other eleven follow from them as they do in an analyser.
The paper gives no correlations. Each one used here is the value that the published spread of a
derived indicator implies; all others are zero.
"""

import numpy as np

from fsopt.datasets.shaped import Shaped
from fsopt.datasets.simulated.draws import mixed, positive, scores, stacked

SIZES = {"normoxic": 50, "HPH": 57}
# Mean and SD of the normoxic mice, then of those with hypoxic pulmonary hypertension.
PUBLISHED = {
    "WBC": ((3.516, 1.526), (7.585, 4.129)),
    "RBC": ((7.271, 0.998), (8.865, 0.51001)),
    "HGB": ((124.140, 18.732), (164.930, 12.068)),
    "MCV": ((42.256, 0.992), (46.698, 2.926)),
    "PLT": ((280.260, 114.212), (267.280, 75.172)),
    "NEU%": ((22.176, 7.006), (34.379, 5.036)),
    "LYM%": ((62.362, 9.353), (49.416, 5.726)),
    "MON%": ((13.580, 2.799), (13.623, 2.659)),
    "EOS%": ((1.134, 0.602), (1.781, 0.969)),
    "BAS%": ((0.748, 0.318), (0.802, 0.485)),
    "NEU": ((0.770, 0.365), (2.542, 1.317)),
    "LYM": ((2.207, 1.081), (3.812, 2.269)),
    "MON": ((0.474, 0.212), (1.021, 0.587)),
    "EOS": ((0.039, 0.027), (0.144, 0.132)),
    "BAS": ((0.026, 0.014), (0.066, 0.065)),
    "HCT": ((30.760, 4.339), (41.426, 3.813)),
    "MCH": ((16.990, 0.747), (18.591, 0.483)),
    "MCHC": ((402.200, 17.458), (399.460, 23.769)),
    "RDW-CV": ((8.552, 0.272), (9.593, 1.417)),
    "RDW-SD": ((24.314, 0.575), (26.263, 1.029)),
    "MPV": ((12.688, 1.494), (14.009, 1.304)),
    "PCT": ((0.3479, 0.132), (0.3741, 0.116)),
    "PDW": ((14.622, 2.353), (16.281, 0.194)),
    "P-LCR": ((0.359, 0.097), (0.4743, 0.077)),
    "P-LCC": ((93.120, 30.563), (127.210, 49.672)),
}
_WHITE_CELLS = ("NEU", "LYM", "MON", "EOS", "BAS")


def _group(rng: np.random.Generator, group: int, rows: int) -> dict[str, np.ndarray]:
    moments = {name: pair[group] for name, pair in PUBLISHED.items()}
    sd = {name: spread for name, (_, spread) in moments.items()}
    cv = {name: spread / mean for name, (mean, spread) in moments.items()}

    def implied(spread: dict[str, float], first: str, second: str, result: str) -> float:
        """The correlation of two terms of a sum (by SDs) or of a product (by CVs)."""
        a, b = spread[first], spread[second]
        return float(np.clip((spread[result] ** 2 - a * a - b * b) / (2 * a * b), -0.95, 0.95))

    derived = {"HGB", "HCT", "MCHC", "LYM%", "PCT", "P-LCC", *_WHITE_CELLS}
    drawn = [name for name in PUBLISHED if name not in derived]
    z = dict(zip(drawn, scores(rng, rows, len(drawn)), strict=True))

    # The three red-cell measures are tied by HCT, HGB and the ratio MCHC.
    volume, mass = implied(cv, "RBC", "MCV", "HCT"), implied(cv, "RBC", "MCH", "HGB")
    both = -implied(cv, "MCH", "MCV", "MCHC")
    partial = (both - volume * mass) / np.sqrt((1 - volume**2) * (1 - mass**2))
    z["MCH"] = mixed(z["RBC"], mixed(z["MCV"], z["MCH"], partial), mass)
    z["MCV"] = mixed(z["RBC"], z["MCV"], volume)
    z["MON%"] = mixed(z["NEU%"], z["MON%"], implied(sd, "NEU%", "MON%", "LYM%"))
    z["MPV"] = mixed(z["PLT"], z["MPV"], implied(cv, "PLT", "MPV", "PCT"))
    z["P-LCR"] = mixed(z["PLT"], z["P-LCR"], implied(cv, "PLT", "P-LCR", "P-LCC"))
    for cell in ("EOS", "BAS"):
        z[f"{cell}%"] = mixed(z["WBC"], z[f"{cell}%"], implied(cv, "WBC", f"{cell}%", cell))

    # Rounding the drawn values hides the last bits, in which platforms' exp may differ.
    out = {name: positive(z[name], *moments[name]).round(3) for name in drawn}
    out["HGB"] = out["RBC"] * out["MCH"]
    out["HCT"] = out["RBC"] * out["MCV"] / 10
    out["MCHC"] = 100 * out["HGB"] / out["HCT"]
    out["LYM%"] = 100 - (out["NEU%"] + out["MON%"] + out["EOS%"] + out["BAS%"])
    out |= {cell: out["WBC"] * out[f"{cell}%"] / 100 for cell in _WHITE_CELLS}
    out["PCT"] = out["PLT"] * out["MPV"] / 10_000
    out["P-LCC"] = out["PLT"] * out["P-LCR"]
    return {name: out[name] for name in PUBLISHED}


def frame() -> Shaped:
    rng = np.random.default_rng(1)
    columns = stacked(*(_group(rng, group, rows) for group, rows in enumerate(SIZES.values())))
    columns["group"] = np.repeat(list(SIZES), list(SIZES.values()))
    return Shaped.of("ph_mice", columns, defaults={"target": "group", "positive": "HPH"})
