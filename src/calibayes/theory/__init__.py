"""The quantities that the papers define, for teaching and research."""

from calibayes.theory.bounds import chi_square_bound, noncentral_pearson_bound, pearson_bound
from calibayes.theory.cells import cube_rule, truncate
from calibayes.theory.envelopes import ExponentialDecay, PolynomialDecay
from calibayes.theory.fisher import (
    delta,
    fisher_distance,
    fisher_information,
    fisher_inverse,
    fisher_log_determinant,
    pearson,
)
from calibayes.theory.functionals import (
    dirichlet_posterior,
    entropy_moments,
    gamma_squared,
    gaussian_interval,
    power_sum,
)
from calibayes.theory.limit import conditions, diagnose, mass_outside_ball, total_variation
from calibayes.theory.sequence import contraction_rate, sequence_posterior

__all__ = [
    "ExponentialDecay",
    "PolynomialDecay",
    "chi_square_bound",
    "conditions",
    "contraction_rate",
    "cube_rule",
    "delta",
    "diagnose",
    "dirichlet_posterior",
    "entropy_moments",
    "fisher_distance",
    "fisher_information",
    "fisher_inverse",
    "fisher_log_determinant",
    "gamma_squared",
    "gaussian_interval",
    "mass_outside_ball",
    "noncentral_pearson_bound",
    "pearson",
    "pearson_bound",
    "power_sum",
    "sequence_posterior",
    "total_variation",
    "truncate",
]
