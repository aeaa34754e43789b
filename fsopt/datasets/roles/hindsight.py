"""Columns that are only known once the outcome is, and so are no predictors of it."""

import re
from collections.abc import Sequence

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.messages import notes_naming
from fsopt.datasets.cells.names import spaced
from fsopt.datasets.roles.assign import Roles
from fsopt.datasets.roles.features import Features

_UNIT = "time|times|days?|weeks?|months?|mos?|years?|yrs?|duration|period|length|d|m|y"
_EVENT = (
    r"events?|death|dead|died|deceased|mortality|surviv\w*|relapse\w*|recur\w*|progress\w*"
    r"|censor\w*|cens|metastasis|failure|os|pfs|dfs|rfs|dss|efs|dmfs|pfi|dfi"
)
_SPAN = (
    r"follow ?up|followed|fu|f u|fup|observation|surv|survival|os|pfs|dfs|rfs|dss|efs|dmfs|pfi|dfi"
    r"|event|death|censor(ing|ed)?|last (contact|follow ?up)"
)
_FILLER = f"{_UNIT}|in|of|to|total|overall|(disease|progression|relapse|recurrence|event) free"
_FOLLOW_UP = re.compile(
    rf"(({_FILLER}) ?)*({_SPAN})( ?({_FILLER}))*|tte|ttp|lenfol|stime|随访时间|生存时间"
    rf"|({_UNIT}) ?(to|until|2) ?(first )?({_EVENT})( .*)?"
)
_ANY_TIME = re.compile(
    rf"({_UNIT}|t)( (in )?({_UNIT}))?|los|length of (hospital )?stay( .*)?"
    r"|hospital(i[sz]ation)? (days|stay)"
)
_EVENT_TARGET = re.compile(rf"(.* )?({_EVENT}|status|fstat|alive|living)( .*)?|死亡")
_MAY_BE_TIME = re.compile(
    r"(?i)time|day|week|month|year|yr|dur|fol|fu|f.u|surv|os|fs|dss|fi|tt|len|stay|last|^t$|时间"
)
_FEWEST_TIMES = 6
"""A column with fewer values is a schedule of visits, or a flag."""
_SURE = 3
"""Standard errors. More than the usual 2, since a column is left out on this evidence."""
_STRAY_SHARE = 0.02
"""A class with at most this share of a column's entries has them by mistake."""
_FALSE_ALARMS = 1e-3
"""The chance that a table with random gaps has any column accused."""
_LOPSIDED = 0.7
"""A gap this wide between two classes' shares of filled cells all but tells them apart."""


def _differs_by_class(x: np.ndarray, y: np.ndarray) -> bool:
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    ranks = np.searchsorted(np.sort(x), x)
    members = [y == label for label in np.unique(y)]
    return any(
        0 < rows.mean() < 1 and abs(np.corrcoef(ranks, rows)[0, 1]) * np.sqrt(len(x)) > _SURE
        for rows in members
    )


def is_named_as_event(name: str) -> bool:
    return bool(_EVENT_TARGET.fullmatch(spaced(name)))


def may_be_time(name: str) -> bool:
    """A quick test, which spares most of a wide table's names the slow ones."""
    return bool(_MAY_BE_TIME.search(name))


def follow_up_times(
    X: np.ndarray, features: Sequence[str], y: np.ndarray, target: Sequence[str]
) -> list[int]:
    """Features that hold the time until the event or the last contact. `target` has its names."""
    is_event = any(map(is_named_as_event, target))
    found = []
    for at, name in enumerate(features):
        if not may_be_time(name):
            continue
        words, x = spaced(name), X[:, at]
        is_named = bool(_FOLLOW_UP.fullmatch(words))
        if not is_named and not _ANY_TIME.fullmatch(words):
            continue
        if len(np.unique(x[~np.isnan(x)])) < _FEWEST_TIMES or np.fmin.reduce(x) < 0:
            continue
        if is_named or is_event or ("time" in words and _differs_by_class(x, y)):
            found.append(at)
    return found


def _filled_by_class(X: np.ndarray, y: np.ndarray) -> tuple[list[int], list[int]]:
    """Features that some class lacks altogether, and those that it lacks far more than another."""
    missing = np.isnan(X)
    gappy = np.flatnonzero(missing.any(axis=0))
    known, members = ~missing[:, gappy], y == np.unique(y)[:, None]
    sizes = members.sum(axis=1, keepdims=True)
    filled = np.array([known[rows].sum(axis=0) for rows in members])
    total, shares = filled.sum(axis=0), filled / sizes
    bar = np.log(_FALSE_ALARMS / max(len(gappy), 1) / len(sizes))

    lacks = shares <= _STRAY_SHARE * shares.max(axis=0)
    elsewhere = 1 - (sizes * lacks).sum(axis=0) / len(y)
    strays = (filled * lacks).sum(axis=0)
    log_chance = (total - strays) * np.log(np.maximum(elsewhere, 1e-300)) + strays * np.log1p(total)
    one_sided = (total > 0) & (log_chance < bar)

    # Hoeffding's bound, for the class that strays furthest from the column's own share.
    log_chance = (-2 * sizes * (shares - total / len(y)) ** 2).sum(axis=0)
    lopsided = (np.ptp(shares, axis=0) >= _LOPSIDED) & (log_chance < bar) & ~one_sided
    return gappy[one_sided].tolist(), gappy[lopsided].tolist()


def without_hindsight(
    grid: Grid, features: Features, roles: Roles, y: np.ndarray, target: list[str]
) -> tuple[Features, list[str], list[str]]:
    """The features less those that follow from the class, with notes and suspicions."""
    names = [grid.names[column] for column in features.columns]
    times = [
        at for at in follow_up_times(features.X, names, y, target) if at not in features.levels
    ]
    one_sided, lopsided = _filled_by_class(features.X, y)
    reasons = {
        "follow-up time, which is only known with the outcome": times,
        "filled in for some classes only, which gives the class away": [
            at for at in one_sided if at not in times
        ],
    }
    # `categories:` says how to read a column, and not that it is safe.
    kept = {at for at in (*times, *one_sided) if features.columns[at] in roles.asked_for}
    notes, suspicions = [], []
    for reason, found in reasons.items():
        left_out = [names[at] for at in found if at not in kept]
        notes += notes_naming(
            {f"Left out as {reason}: {{}}. `keep:` makes one a feature.": left_out}
        )
        used = [names[at] for at in found if at in kept]
        suspicions += notes_naming(
            {f"Used as a feature, though it seems to be {reason}: {{}}.": used}
        )
    uneven = "Whether {} is filled in all but gives the class. If it is recorded later, drop it."
    suspicions += notes_naming({uneven: [names[at] for at in lopsided]})
    gone = {features.columns[at] for at in {*times, *one_sided} - kept}
    return features.without(gone), notes, suspicions
