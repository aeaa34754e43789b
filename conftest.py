"""Skip a test module whose oracle has no wheel for this Python. pyproject.toml has the markers."""

import pytest

WITHOUT_WHEELS = ("dcurves", "lifelines", "sksurv")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    for name in WITHOUT_WHEELS:
        if report.failed and f"No module named '{name}'" in str(report.longrepr):
            report.outcome = "skipped"
            report.longrepr = (str(collector.path), 1, f"{name} is not installed")
    return report
