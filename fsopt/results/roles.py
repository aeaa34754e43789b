"""What a method's settings say of its place in a study."""

from fsopt.results.manifest import MethodInfo

FORCED, BASELINE = "forced", "baseline"


def forced(method: MethodInfo) -> list[str]:
    """The features that it always holds, and so did not select."""
    return method.settings.get(FORCED) or method.settings.get("search", {}).get("keep", [])


def is_baseline(method: MethodInfo) -> bool:
    return method.settings.get(BASELINE, False)
