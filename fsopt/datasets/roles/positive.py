"""A guess at which of two classes is the positive one."""

import re
from collections.abc import Sequence

from fsopt.datasets.cells.names import spaced
from fsopt.datasets.cells.values import parse

_ILL = re.compile(
    r"\b(pos(itive)?|dead|death|die[ds]?|deceased|expired|fatal|malignan\w*|cancer\w*|tumou?r\w*"
    r"|\w*carcinoma|cases?|patients?|disease[ds]?|sick|ill|abnormal|severe|critical|poor|bad|high"
    r"|present|presence|relapsed?|recur\w*|progress\w*|infected|affected|events?|yes|m"
    r"|hcc|nsclc|crc|dcm|hf|ckd|copd|t2d|ad|pd)\b"
)
_WELL = re.compile(
    r"\b(neg(ative)?|controls?|ctr?l|normal|normox\w*|health\w*|benign|good|well|alive|living"
    r"|lived?|surviv\w*|absent|absence|sham|vehicle|placebo|wild\w*|mild|low|remission|censored"
    r"|stable|recovered|cured|discharged?|favou?rable|baseline|none|nf|wt|hc|cn|nc)\b"
)
_DENIAL = re.compile(r"\b(non?|not|without|never|free)\b|^(non|not|un)(?=\w{3})")


def _illness(label: str, other: str) -> int:
    """1 for a name that tells of disease or an event, -1 for one of health, or else 0."""
    words, denials = _DENIAL.subn(" ", spaced(label))
    if label.rstrip().endswith(("+", "-")):
        return 1 if label.rstrip().endswith("+") else -1
    # Health comes first for the sake of "tumour adjacent normal".
    sense = -1 if _WELL.search(words) else int(bool(_ILL.search(words)))
    if denials:
        return -sense or -1
    return -1 if spaced(label) == f"no{spaced(other)}" else sense


def guess_positive(classes: Sequence[str], sizes: Sequence[int]) -> str:
    """The class named for disease, or else the greater number, or else the rarer class."""

    def rank(at: int) -> tuple[int, float, int, int]:
        number = parse(classes[at].split(":")[0])
        code = 0 if isinstance(number, str) else number
        return _illness(classes[at], classes[1 - at]), code, -sizes[at], at

    return classes[max((0, 1), key=rank)]
