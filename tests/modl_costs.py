"""The MODL criteria, written out slowly, and the partitions that NaiveBayes finds."""

import functools
import math

import numpy as np
import pandas as pd

from streamsel.learners.bayes.grouping import group_values
from streamsel.learners.bayes.modl import modl


def cost_of_cuts(values, y, cuts):
    """A cut at -inf or None sets missing values apart."""
    cuts = [-math.inf if cut is None else cut for cut in cuts]
    n, parts = len(y), np.searchsorted(cuts, np.fmax(np.asarray(values, float), -math.inf))
    return math.log(n) + math.log(math.comb(n + len(cuts), len(cuts))) + _parts_cost(parts, y)


def cost_of_groups(values, y, groups):
    """Missing is the value "". Values that no group lists join the last, as in Khiops."""
    values = pd.Series(values).fillna("")
    place = {value: k for k, group in enumerate(groups) for value in group}
    parts = [place.get(value, len(groups) - 1) for value in values]
    ways = sum(_stirling(values.nunique(), k + 1) for k in range(len(set(parts))))
    return math.log(values.nunique()) + math.log(ways) + _parts_cost(parts, y)


def our_cuts(values, y):
    column = np.fmax(np.asarray(values, float), -math.inf)[None]
    cuts = modl(column, column.argsort(), pd.Series(y).factorize()[0], np.ones(len(y)))[0]
    return cuts[cuts < math.inf].tolist()


def our_groups(values, y):
    counts = pd.crosstab(pd.Series(values).fillna("").to_numpy(), np.asarray(y))
    groups = group_values(np.ascontiguousarray(counts, float))
    return [counts.index[groups == group].tolist() for group in np.unique(groups)]


def excess_cost(values, y, theirs, nominal):
    """How much more our partition of a feature costs than another."""
    cost, ours = (cost_of_groups, our_groups) if nominal else (cost_of_cuts, our_cuts)
    return cost(values, y, ours(values, y)) - cost(values, y, theirs)


def _parts_cost(parts, y):
    classes, labels = np.unique(y, return_inverse=True)
    cost = 0.0
    for part in np.unique(parts):
        counts = np.bincount(labels[np.asarray(parts) == part]).tolist()
        cost += math.log(math.comb(sum(counts) + len(classes) - 1, len(classes) - 1))
        cost += math.lgamma(sum(counts) + 1) - sum(math.lgamma(count + 1) for count in counts)
    return cost


@functools.cache
def _stirling(n, k):
    return sum((-1) ** i * math.comb(k, i) * (k - i) ** n for i in range(k)) // math.factorial(k)
