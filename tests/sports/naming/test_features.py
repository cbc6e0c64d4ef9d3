import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from uniondet_d2.sports.naming.features import naive_bayes


def test_naive_bayes_agrees_with_scikit_learn():
    rows = np.random.default_rng(0).normal(size=(30, 4))
    labels = np.arange(30) % 3
    reference = GaussianNB().fit(rows, labels)
    assert naive_bayes(rows, reference.theta_, reference.var_) == pytest.approx(reference.predict_proba(rows))
