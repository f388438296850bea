"""Tables from which counts under some floor were removed, as denoising pipelines do."""

from __future__ import annotations

import numpy as np
from scipy.special import gammaincinv, ndtr

from calibayes.checks import Floats
from calibayes.numerics.histograms import Histograms
from calibayes.numerics.scores import MIDDLE, SCORES, in_quadrature
from calibayes.numerics.tail import POINTS, Sample, count_chances

FEWEST_CELLS = 30
HIGHEST_FLOOR = 5  # above it, too little is left to say what was removed
_SCORES = np.array([-2.576, -1.282, 0, 1.282, 1.96, 2.576])
_CENTRE = 2
_SHUFFLED = ((np.arange(POINTS) * 0.6180339887 + 0.5) % 1 * 32).astype(np.intp)


def detect_floor(histograms: Histograms) -> int:
    """The least count in the whole table, if it is above 1 and at least 30 cells hold it; otherwise 1."""
    if not len(histograms.count):
        return 1
    least = int(histograms.count.min())
    if least == 1 or least == histograms.count.max():
        return 1
    return least if histograms.symbols[histograms.count == least].sum() >= FEWEST_CELLS else 1


def restore(sample: Sample) -> list[Sample]:
    """The samples with their removed counts put back, from too few of them to too many."""
    floor = sample.floor
    chances = count_chances(floor)
    at_floor = gammaincinv(sample.rare[:, :1] + 0.5, (np.arange(32) + 0.5) / 32)[:, _SHUFFLED]
    removed = (chances[:, 1:floor] / chances[:, floor:])[sample.shapes] * at_floor[..., None]
    rising = np.argsort(removed @ np.arange(1, floor), axis=1, kind="stable")
    places = np.tile((ndtr(_SCORES) * POINTS).astype(np.intp), (len(rising), 1))
    running = np.take_along_axis(sample.centre_weights, rising, axis=1).cumsum(axis=1)
    places[:, _CENTRE] = (running < 0.5).sum(axis=1).clip(places[:, _CENTRE - 1], places[:, _CENTRE + 1])
    picked = np.take_along_axis(removed, np.take_along_axis(rising, places, axis=1)[..., None], axis=1)
    most = 1000 * sample.total[:, None, None] + 10
    return [
        Sample(_with_rare(sample.histograms, rare), inflation=sample.inflation)
        for rare in np.rint(np.minimum(picked, most)).astype(np.int64).swapaxes(0, 1)
    ]


def likeliest(restored: list[Sample]) -> Sample:
    return restored[_CENTRE]


def _with_rare(histograms: Histograms, rare: np.ndarray) -> Histograms:
    owners, places = np.nonzero(rare)
    at = histograms.offsets[owners]
    offsets = histograms.offsets + np.concatenate([[0], np.count_nonzero(rare, axis=1).cumsum()])
    count = np.insert(histograms.count, at, places + 1)
    return Histograms(offsets, count, np.insert(histograms.symbols, at, rare[owners, places]))


def across_restorations(tables: list[Floats]) -> Floats:
    """The tables at the likeliest restoration, widened by how far the others move the estimate."""
    centre = tables[_CENTRE][..., MIDDLE, None]
    moves = np.stack([table[..., MIDDLE] for table in tables], axis=-1) - centre
    moves[..., _CENTRE:] = np.maximum.accumulate(np.nan_to_num(moves[..., _CENTRE:], nan=1e100), axis=-1)
    moves[..., _CENTRE::-1] = np.fmin.accumulate(moves[..., _CENTRE::-1], axis=-1)
    spread = np.array([np.interp(SCORES, _SCORES, unit) for unit in np.eye(len(_SCORES))])
    moved = moves @ (spread * np.maximum(np.abs(SCORES) / _SCORES[-1], 1))
    return centre + in_quadrature(tables[_CENTRE] - centre, np.where(moved > 1e90, np.inf, moved))
