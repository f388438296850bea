"""The two envelope classes, each with its central member and its truncation rule."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from calibayes.checks import Floats, check_number, check_whole
from calibayes.theory.cells import MOST_CELLS, as_shares


@dataclass(frozen=True)
class Decay(ABC):
    """Distributions within a constant factor of an envelope. Methods describe the one proportional to it."""

    eta: float

    @property
    @abstractmethod
    def lowest_order(self) -> float:
        """The order above which the truncated posterior, at the class's rule, tells of the whole G."""

    @abstractmethod
    def truncation(self, n: float) -> int:
        """The class's truncation level at sample size `n`; 0 while n is too small for it."""

    @abstractmethod
    def _log_envelope(self, symbols: Floats) -> Floats: ...

    @abstractmethod
    def _tail(self, power: float, k: int) -> float:
        """The sum of the envelope to this power, over the symbols past k; infinite where it diverges."""

    @abstractmethod
    def _log_moments(self) -> tuple[float, float]:
        """The mean and variance of the log of the envelope at a drawn symbol."""

    def cells(self, k: int) -> Floats:
        """The probabilities truncated at `k`, with cell 0 first."""
        k = check_whole(k, "k", at_most=MOST_CELLS)
        return np.append(self._tail(1, k), np.exp(self._log_envelope(np.arange(1.0, k + 1)))) / self._tail(
            1, 0
        )

    def constant(self, probabilities: Any) -> float:
        """The least C that puts the probabilities of symbols 1, 2, ... within a factor C of the envelope."""
        theta = as_shares(probabilities, "probabilities")
        with np.errstate(divide="ignore", over="ignore"):  # no C will do for a zero
            return float(
                np.exp(np.abs(np.log(theta) - self._log_envelope(np.arange(1.0, len(theta) + 1))).max())
            )

    def power_sum(self, order: float = 1) -> float:
        """The whole functional G: Σ θ^order, or Σ θ log θ at order 1."""
        if check_number(order, "order", above=0) == 1:
            return self._log_moments()[0] - math.log(self._tail(1, 0))
        return self._tail(order, 0) / self._tail(1, 0) ** order

    def entropy(self, order: float = 1) -> float:
        """The whole Shannon or Rényi entropy, in nats."""
        return -self.power_sum(1) if order == 1 else math.log(self.power_sum(order)) / (1 - order)

    def gamma_squared(self, order: float = 1) -> float:
        """The limit of γ² as k grows; infinite where there is none."""
        if check_number(order, "order", above=0) == 1:
            return self._log_moments()[1]
        second = self._tail(2 * order - 1, 0) / self._tail(1, 0) ** (2 * order - 1)
        return order**2 * (second - self.power_sum(order) ** 2) if math.isfinite(second) else math.inf


@dataclass(frozen=True)
class ExponentialDecay(Decay):
    """The envelope exp(−ηi), whose central member is the geometric distribution.

    Examples
    --------
    >>> import math
    >>> ExponentialDecay(math.log(2)).cells(3).round(6)
    array([0.125, 0.5  , 0.25 , 0.125])
    """

    def __post_init__(self) -> None:
        check_number(self.eta, "eta", above=0, at_most=100)

    @property
    def lowest_order(self) -> float:
        return 0.5

    def truncation(self, n: float, a: float = 6.01) -> int:
        """(log n − a log log n)/η, for any a above 6. It is 0 until n is about 1e8."""
        log_n = math.log(check_number(n, "n", at_least=16))
        return max(int((log_n - check_number(a, "a", above=6) * math.log(log_n)) / self.eta), 0)

    def _log_envelope(self, symbols: Floats) -> Floats:
        return -self.eta * symbols

    def _tail(self, power: float, k: int) -> float:
        rate = self.eta * power
        return math.exp(-rate * (k + 1)) / -math.expm1(-rate) if power > 0 else math.inf

    def _log_moments(self) -> tuple[float, float]:
        mean = self.eta / math.expm1(-self.eta)
        return mean, mean**2 * math.exp(-self.eta)


@dataclass(frozen=True)
class PolynomialDecay(Decay):
    """The envelope i^(−η) for η above 1, whose central member is the zeta distribution.

    Examples
    --------
    >>> zeta = PolynomialDecay(2)
    >>> round(zeta.entropy(), 4), zeta.lowest_order
    (1.6376, 1.75)
    """

    def __post_init__(self) -> None:
        check_number(self.eta, "eta", above=1, at_most=100)

    @property
    def lowest_order(self) -> float:
        # The paper prints 1/2 + 1/(2η), which makes γ² finite but leaves too much in the tail.
        return 0.5 + 5 / (2 * self.eta)

    def truncation(self, n: float, power: float = 3.01) -> int:
        """(n/u)^(1/(η + 3)) with u = (log n)^power, for any power above 3."""
        n = check_number(n, "n", at_least=16)
        power = check_number(power, "power", above=3, at_most=100)
        return int((n / math.log(n) ** power) ** (1 / (self.eta + 3)))

    def _log_envelope(self, symbols: Floats) -> Floats:
        return -self.eta * np.log(symbols)

    def _tail(self, power: float, k: int) -> float:
        return float(special.zeta(self.eta * power, k + 1)) if self.eta * power > 1 else math.inf

    def _log_moments(self) -> tuple[float, float]:
        last, excess = 10_000, self.eta - 1
        logs, edge = np.log(np.arange(1, last + 1)), math.log(last + 0.5)
        # Past the last symbol the sum is an integral, in which log i exceeds `edge` by an exponential.
        beyond, centre = math.exp(-excess * edge) / excess, edge + 1 / excess
        weights, total = np.exp(-self.eta * logs), self._tail(1, 0)
        mean = (weights @ logs + beyond * centre) / total
        variance = (weights @ (logs - mean) ** 2 + beyond * ((centre - mean) ** 2 + excess**-2)) / total
        return float(-self.eta * mean), float(self.eta**2 * variance)
