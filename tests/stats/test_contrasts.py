import math

import numpy as np
import pytest
from scipy import stats

from perfsuite.stats.contrasts import summarise


def test_a_short_pair_gets_students_interval():
    values = [0.01, 0.04, 0.02, 0.07]
    contrast = summarise({(0, 1): values})[0, 1]
    assert contrast.log_ratio == pytest.approx(0.035)
    assert contrast.reach(0.01) == pytest.approx(stats.t.isf(0.01, 3) * stats.sem(values))


def test_outliers_are_trimmed():
    values = [*np.random.default_rng(0).normal(0, 0.01, 38), 5, 9]
    contrast = summarise({(0, 1): values})[0, 1]
    assert contrast.log_ratio == pytest.approx(stats.trim_mean(values, 0.15))
    assert contrast.noise < 0.015


def test_a_pair_that_happens_to_tie_borrows_the_noise_of_others():
    contrasts = summarise({(0, 1): [0.1, 0.1], (0, 2): [-0.05, 0.05] * 3})
    assert contrasts[0, 1].noise > 0.04


def test_a_wild_pair_is_doubted_and_spoils_no_other():
    contrasts = summarise({(0, 1): [0, 2], (0, 2): [-0.01, 0.01] * 3})
    assert contrasts[0, 1].noise > 0.5
    assert contrasts[0, 2].noise < 0.02


def test_mostly_tied_rounds_do_not_erase_the_noise():
    contrasts = summarise({(0, 1): [0.0] * 6, (0, 2): [0.0, 0.1]})
    assert contrasts[0, 1].noise > 0.02


def test_one_round_bounds_nothing():
    assert summarise({(0, 1): [0.3]})[0, 1].reach(0.01) == math.inf
