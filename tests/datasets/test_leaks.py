import numpy as np
import pytest

from fsopt.cli.check import print_notes
from fsopt.datasets.roles.positive import guess_positive
from fsopt.datasets.suggest import suggest
from fsopt.errors import InputError

RNG = np.random.default_rng(2)
EVENT = np.arange(100) // 50
DAYS = np.rint(RNG.exponential(np.where(EVENT, 40, 150))) + 1
VALUES = RNG.normal(12, 1, 100).round(2)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        *[(name, "y") for name in ("time", "futime", "OS.time", "OS_MONTHS", "Follow-up (days)")],
        *[(name, "y") for name in ("days_to_death", "survival time", "time_to_event")],
        ("months", "DEATH_EVENT"),
    ],
)
def test_follow_up_time_is_left_out_unless_kept(name, target, load, columns):
    rows = columns(100, **{name: DAYS})
    rows[0][1] = target
    table = load(rows, target=target)
    assert (table.features, table.suspicions) == (("noise",), ())
    assert any("follow-up time" in note and name in note for note in table.notes)
    kept = load(rows, target=target, keep=name)
    assert kept.features == ("noise", name)
    assert "follow-up time" in kept.suspicions[0]


@pytest.mark.parametrize(
    "name", ["prothrombin time", "symptom duration", "time to admission", "years smoked"]
)
def test_baseline_times_stay(name, load, columns):
    rows = columns(100, **{name: DAYS})
    rows[0][1] = "death"
    assert load(rows, target="death").features == ("noise", name)


@pytest.mark.parametrize("cells", [VALUES.astype(str), np.array(["sepsis", "stroke"] * 50)])
def test_a_column_filled_in_for_one_class(cells, load, columns, capsys):
    rows = columns(100, late=np.where(EVENT, cells, ""), rare=["1.5", "2"] + [""] * 98)
    assert load(rows).features == ("noise", "rare")
    kept = load(rows, keep="late")
    assert kept.features == ("noise", "late", "rare")
    print_notes(kept)
    assert "Possible leak: Used as a feature" in capsys.readouterr().out


def test_a_column_filled_in_mostly_for_one_class_is_a_suspicion(load, columns):
    is_filled = (EVENT == 1) ^ (np.arange(100) % 10 == 0)
    table = load(columns(100, late=np.where(is_filled, VALUES.astype(str), "")))
    assert "Whether 'late' is filled in" in table.suspicions[0]


def test_a_class_cut_from_a_regression_target(load, columns):
    grade = np.array(["low", "fair", "high"])[np.digitize(VALUES, [11, 13])]
    rows = columns(100, y=VALUES, anaemic=(VALUES < 11.5) * 1, grade=grade, sex=EVENT)
    (suspicion,) = load(rows, "regression").suspicions
    assert "Each value of 'anaemic', 'grade' has its own range" in suspicion


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ("notckd", "ckd"),
        ("tested_negative", "tested_positive"),
        ("0:LIVING", "1:DECEASED"),
        ("normal", "abnormal"),
        ("healthy", "unhealthy"),
        ("survivor", "non-survivor"),
        ("nonsevere", "severe"),
        ("no-recurrence-events", "recurrence-events"),
        ("DiseaseFree", "Recurred"),
        ("disease free", "follicular"),
        ("B", "M"),
        ("ER-", "ER+"),
        ("2", "4"),
    ],
)
def test_the_guessed_positive_class_ignores_the_sizes(negative, positive):
    for sizes in ([10, 90], [90, 10]):
        assert guess_positive([negative, positive], sizes) == positive
        assert guess_positive([positive, negative], sizes) == positive


def test_none_among_numbers_is_a_question(load, columns, write):
    rows = columns(vessels=["none", 1, 2, 3] * 10, pain=["none", "mild"] * 20)
    with pytest.raises(InputError, match=r"row 2, column 'vessels': 'none' .* 0 or missing"):
        load(rows)
    table = load(rows, replace={"none": 0})
    assert (table.X[:4, 1].tolist(), table.levels) == ([0, 1, 2, 3], {2: ("mild", "none")})
    assert np.isnan(load(rows, missing="none").X[0, 1])
    found = suggest(write(rows), "y")
    assert found.dataset["replace"] == {"none": 0}
    assert "0 or missing" in found.guesses[0]
    for task in ("classification", "regression"):
        with pytest.raises(InputError, match="0 or missing"):
            load(columns(y=["none", 1, 2, 3] * 10), task)


def test_a_wild_cell_is_named(load, columns):
    rows = columns(100, hb=np.where(np.arange(100) == 6, 999, VALUES))
    (note,) = load(rows).notes
    assert "999 in data.csv, row 8, column 'hb'" in note
    assert "`missing:`" in note
    assert not load(rows, missing=999).notes


def test_a_code_in_a_regression_target_stops_the_run(load, columns):
    rows = columns(100, y=np.where(np.arange(100) == 6, -999, VALUES))
    with pytest.raises(InputError, match=r"row 8, column 'y': -999 .* `missing: \[-999\]`"):
        load(rows, "regression")
    assert len(load(rows, "regression", missing=-999).y) == 99
    table = load(columns(100, y=np.where(np.arange(100) == 6, 140, VALUES)), "regression")
    assert "140 in data.csv, row 8, column 'y'" in table.notes[0]


def test_a_giveaway_is_seen_in_a_long_file_whose_classes_alternate(load, columns):
    y = np.arange(3000) % 2
    assert "'copy'" in load(columns(3000, y=y, copy=1 - y)).suspicions[0]


def test_a_code_is_named_as_it_is_written(load, columns):
    cells = VALUES.copy()
    cells[3] = 9999999
    assert any("9999999 in" in note for note in load(columns(100, hb=cells)).notes)
    cells[3] = -99.9
    with pytest.raises(InputError, match=r"write it as -99\.901\."):
        load(columns(100, y=cells), "regression")


@pytest.mark.parametrize("code", ["-99,9", -99.9])
def test_a_code_for_missing_in_a_file_with_decimal_commas(code, load):
    table = load("hb;y\n1,5;0\n-99,9;1\n2,5;1\n", missing=[code])
    np.testing.assert_equal(table.X[:, 0], [1.5, np.nan, 2.5])
