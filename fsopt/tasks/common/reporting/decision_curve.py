"""What every decision curve draws around its models' lines."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fsopt.results.report.colours import GREY
from fsopt.results.report.figures.marks import REFERENCE


def frame_decisions(panel: Axes, curves: Iterable[pd.DataFrame]) -> None:
    """Acting on everyone and on no one, and limits that show where any model gains."""
    curves = list(curves)
    thresholds, everyone = curves[0]["threshold"].to_numpy(), curves[0]["treat_all"].to_numpy()
    gains = np.array([rows["net_benefit"].to_numpy(float) for rows in curves])
    panel.plot(thresholds, everyone, color=GREY, linewidth=1.4)
    panel.axhline(0, **REFERENCE)
    useful = thresholds[(gains > 0).any(axis=0)].max(initial=0)
    top = np.nanmax([everyone[0], 0.01, *gains.ravel()])
    panel.set(xlim=(0, min(useful + 0.1, 1)), ylim=(-0.2 * top, 1.1 * top))
