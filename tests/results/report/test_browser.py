"""The report and the form, in headless Chromium."""

import re
import subprocess
import sys

import numpy as np
import pytest

from fsopt.runners.stored import open_model

CSS = "css selector"


def text(browser, selector):
    return browser.find_element(CSS, selector).text


def fits_a_phone(browser):
    size = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    width = browser.execute_script("return document.documentElement.scrollWidth")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    return width <= 360


def test_the_report_shows_every_figure_offline_and_fits_a_phone(browser, run):
    browser.get(run.page.as_uri())
    widths = browser.execute_script("return [...document.images].map(i => i.naturalWidth)")
    assert len(widths) == sum(name.endswith(".png") for name in run.files)
    assert min(widths) >= 1000
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []
    assert fits_a_phone(browser)


def test_names_stay_text_in_the_report(browser, hostile, names):
    browser.get(hostile.page.as_uri())
    assert browser.find_elements(CSS, "script, tbody th :not(.method)") == []
    assert browser.title == "</title><script>: fsopt report"
    cells = browser.find_elements(CSS, "#table-cohort tbody:last-child th")
    assert [cell.text for cell in cells] == [*names, "sex: <b>f", "sex: m"]
    assert "a|b (leaky) chose features on the test fold" in text(browser, "header")


@pytest.fixture
def address(hostile):
    pytest.importorskip("waitress")
    command = [sys.executable, "-m", "fsopt", "serve", str(hostile.folder), "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            line = next(line for line in server.stdout if "http" in line)
            yield re.search(r"http://127\.0\.0\.1:\d+/", line)[0]
        finally:
            server.terminate()
        assert server.stdout.read() == "", "nothing is logged"


def submit(browser):
    from selenium.webdriver.support.wait import WebDriverWait

    browser.execute_script("window.stale = true")
    browser.find_element(CSS, "button").click()
    loaded = "return !window.stale && document.readyState == 'complete'"
    WebDriverWait(browser, 20, 0.05).until(lambda _: browser.execute_script(loaded))


def test_the_form_from_a_slip_to_a_prediction(browser, hostile, address, names):
    browser.get(address)
    assert [label.text for label in browser.find_elements(CSS, "label")] == [*names, "sex"]
    assert "research use" in text(browser, "header")
    typed = ['"><i>', "-40", "", "0.5", "0", "0", "0", "0"]
    for field, value in zip(browser.find_elements(CSS, "input"), typed, strict=True):
        field.send_keys(value)
    browser.find_element(CSS, "option[value='<b>f']").click()
    submit(browser)

    assert "not a number" in text(browser, "#f0-note")
    assert browser.find_elements(CSS, "#result, i") == []
    fields = browser.find_elements(CSS, "input, select")
    assert [field.get_property("value") for field in fields] == [*typed, "<b>f"]

    fields[0].clear()
    fields[0].send_keys("0.25")
    submit(browser)

    assert text(browser, "#no-answer a") == "=1+1"
    assert browser.find_elements(CSS, "#result") == []
    browser.find_element(CSS, "#f1").clear()
    browser.find_element(CSS, "#f1").send_keys("-4")
    submit(browser)

    row = np.array([[0.25, -4, np.nan, 0.5, 0, 0, 0, 0, 0]])
    expected = open_model(hostile.folder).predict(row)
    assert text(browser, "#prediction") == expected.values[0] == "<script>"
    assert text(browser, "#scores td") == f"{expected.scores.max():.3f}"
    assert text(browser, "#outside a") == "=1+1"
    assert text(browser, "#imputed a") == "50%_a&b"
    assert text(browser, "#advice").endswith("<i>Rest</i>")
    assert browser.current_url == address
    assert fits_a_phone(browser)
