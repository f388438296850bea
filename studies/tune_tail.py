"""Fit the weights of the tail model's shapes, and write them to `numerics/tail_weights.json`.

    python -m studies.tune_tail        # needs PyTorch and CALIBAYES_SHARED; about 7 minutes

The loss is the log error and log width on the real populations, the same at a lower weight on the
synthetic tuning families, and a penalty on every population and sample size whose 95% interval misses
more than 11% of the time, which grows with the square of the excess. The families in
`populations.HELD_OUT` are never drawn from here.
"""

import json
import sys

import numpy as np
import torch

from calibayes import Counts
from calibayes.numerics import depth, renyi, tail, tail_prior
from calibayes.numerics.scores import LIMITS, MIDDLE
from studies import populations as families

SIZES = (20, 100, 1000, 10_000, 100_000)
TOPS = np.array([0.975, 0.998, 0.975])  # where each quantity reads its upper limit
REPEATS, BATCH = 48, 24
MISS_PENALTY, STEEPER = 11, 10
SHRINKAGE = (0.003, 0.003, 0.002)  # towards equal weights: the prior, its change with size, the centre


def random_members(rng):
    """Populations drawn at random from the tuning families, more of them from the lumpy ones."""

    def between(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def size(low, high):
        return round(between(low, high))

    def levels(*ranges):
        return families.levels(rng.dirichlet([2] * len(ranges)), np.cumprod([size(*ends) for ends in ranges]))

    def head():
        if rng.random() < 0.3:
            return families.geometric(1 - between(0.02, 0.5))
        if rng.random() < 0.5:
            return families.lognormal(rng.uniform(0.1, 1.5), size(5, 500))
        return families.zipf(rng.uniform(0.5, 2), size(5, 300))

    def census(population):
        return families.Population.of(*np.unique(population.counts(rng, size(2e4, 2e6)), return_counts=True))

    smooth = [
        lambda: families.uniform(size(3, 1e6)),
        lambda: families.Population.of(rng.dirichlet([0.5] * size(2, 8)) + 1e-3),
        lambda: families.zipf(rng.uniform(0.5, 1.6), size(100, 1e9)),
        lambda: families.zipf(rng.uniform(0.9, 2.5), size(1e3, 1e9), between(1, 300)),
        lambda: families.geometric(1 - between(1e-3, 0.5)),
        lambda: families.lognormal(rng.uniform(0.2, 3), size(50, 1e6)),
        lambda: families.dirichlet(between(0.03, 10), size(50, 1e5)),
        lambda: census(families.zipf(rng.uniform(0.7, 1.5), size(1e4, 1e8), between(1, 100))),
        lambda: census(families.lognormal(rng.uniform(1, 3), size(200, 1e6))),
        lambda: families.pitman_yor(rng.uniform(0, 0.8), between(1, 300), rng.integers(99)),
    ]
    lumpy = [
        lambda: levels((1, 200), (10, 1000)),
        lambda: levels((1, 50), (5, 100), (5, 100)),
        lambda: families.biased_bits(between(0.02, 0.35), size(10, 50)),
        lambda: families.random_typing(size(2, 50), rng.uniform(0.15, 0.7)),
        lambda: families.head_and_dust(head(), between(0.05, 0.6), size(1e3, 2e6)),
    ]
    return [make() for make in smooth * 9 + lumpy * 24]


class Recording(tail.Sample):
    """Keeps the posterior points of the sum that was last estimated."""

    def influence(self, points):
        self.__dict__["points"] = points
        return super().influence(points)


def observe(population, n, counts):
    """For three quantities: each posterior point, the sampling noise at 95% on each side, and the truth."""
    sample = Recording(counts.histograms)
    quantities = [
        (lambda: renyi.tsallis(sample, 1.0, None)[1], population.entropy(1)),
        (lambda: renyi.tsallis(sample, 0.5, None)[1], population.entropy(0.5)),
        (
            lambda: np.log(depth._more_richness(sample, sample.total * 10)[0].clip(1)),
            np.log(population.richness(10 * n)),
        ),
    ]
    errors, noise, orders = [], [], []
    for (table_of, truth), top in zip(quantities, TOPS, strict=True):
        table = table_of()
        centre = table[:, MIDDLE, None]
        shape = np.maximum((np.quantile(sample.points, [0.025, top], axis=1).T - centre) * [-1, 1], 0)
        noise.append(np.sqrt(np.clip((table[:, LIMITS] - centre) ** 2 - shape**2, 1e-12, 1e4)))
        orders.append(np.argsort(sample.points))
        errors.append(np.sort(sample.points) - truth)
    shapes = np.array([np.take_along_axis(sample.shapes, order, axis=1) for order in orders], np.int16)
    repeats = np.median(n - counts.distinct)
    return torch.tensor(np.float32(errors)), torch.tensor(np.float32(noise)), torch.tensor(shapes), n, repeats


def limit(log_weights, errors, chance):
    """A quantile that is smooth in the weights."""
    below = torch.softmax(log_weights, -1).cumsum(-1)[..., :-1].clamp(1e-6, 1 - 1e-6)
    passed = torch.sigmoid(
        (torch.logit(torch.tensor(chance).float().reshape(-1, 1, 1)) - torch.logit(below)) / 0.2
    )
    return errors[..., 0] + (errors.diff() * passed).sum(-1)


def measures(weights, cells, rng):
    """Log error, log width and a smooth miss rate, each of shape (cells, quantities)."""
    picks = [rng.integers(cell[0].shape[1], size=BATCH) for cell in cells]
    errors, noise, shapes = (
        torch.stack([cell[part][:, pick] for cell, pick in zip(cells, picks, strict=True)])
        for part in range(3)
    )
    shapes = shapes.long()
    sizes = torch.tensor(tail.size_score(np.array([cell[3] for cell in cells])), dtype=torch.float32)
    by_cell = weights[0] + weights[1] * sizes[:, None]
    log_weights = by_cell.gather(1, shapes.flatten(1)).reshape(shapes.shape)
    error = (torch.softmax(log_weights + weights[2][shapes], -1) * errors).sum(-1)
    under = torch.hypot((error - limit(log_weights, errors, 0.025)).relu(), noise[..., 0])
    over = torch.hypot((limit(log_weights, errors, TOPS) - error).relu(), noise[..., 1])
    beyond = torch.stack([(error - under) / under.detach(), (-error - over) / over.detach()]) / 0.12
    miss = (torch.sigmoid(beyond) + 0.05 * torch.log1p(beyond.relu())).sum(0).mean(-1)
    return error.square().mean(-1).add(1e-12).log() / 2, (under + over).clamp(max=30).mean(-1).log(), miss


def improve(fitted, natural, others, rng, steps=1300):
    """Reweight the posterior points that the present weights gave."""
    blocks = [tail_prior.features(name) for name in tail_prior.FAMILIES]
    features = torch.block_diag(*map(torch.tensor, blocks)).float()[:, tail_prior.dictionary().source]
    start = torch.tensor(np.hstack([fitted[name] for name in tail_prior.FAMILIES]), dtype=torch.float32)
    sampled = start * torch.tensor([[1], [1], [0]])
    coefficients = start.clone().requires_grad_()
    optimiser = torch.optim.Adam([coefficients])
    cells = natural + others
    hardness = np.full(len(cells), 0.3)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.08 * (1 - step / steps) + 0.002
        chances = hardness / hardness.sum()
        chosen = np.r_[rng.integers(len(natural), size=12), rng.choice(len(cells), 30, p=chances)]
        batch = [cells[place] for place in chosen]
        error, width, miss = measures((coefficients - sampled) @ features, batch, rng)
        hardness[chosen] = 0.5 * hardness[chosen] + 0.5 * (0.05 + miss.detach().numpy().max(1).clip(0, 0.5))
        bounded = torch.tensor([1.0 if cell[4] >= 8 else 0.1 for cell in batch])
        cost = error[:, 0] + 0.5 * error[:, 2] + 0.1 * error[:, 1] + 1.35 * bounded * width[:, 0]
        over = (miss - torch.tensor([0.11, 0.09, 0.12])).relu()
        excess = (over + STEEPER * over**2) @ torch.tensor([1, 0.3, 0.15])
        fair = torch.tensor(1 / (len(cells) * chances[chosen[12:]]))
        loss = cost[:12].mean() + ((0.25 * cost + MISS_PENALTY * excess)[12:] * fair).mean()
        optimiser.zero_grad()
        (loss + coefficients.square().sum(1) @ torch.tensor(SHRINKAGE)).backward()
        optimiser.step()
    parts = np.split(
        coefficients.detach().double().numpy().round(2), np.cumsum([len(b) for b in blocks])[:-1], axis=1
    )
    return {name: part.tolist() for name, part in zip(tail_prior.FAMILIES, parts, strict=True)}


def write(fitted):
    rows = [f'"{name}": [\n  ' + ",\n  ".join(map(json.dumps, part)) + "]" for name, part in fitted.items()]
    tail_prior.WEIGHTS_FILE.write_text("{\n" + ",\n".join(rows) + "\n}\n")
    for cached in (tail_prior.dictionary, tail._design):
        cached.cache_clear()


def main():
    rng = np.random.default_rng(1)
    real = list(families.real().values()) or sys.exit(1)
    synthetic = [make() for make in families.TUNING.values()] + random_members(rng)

    def draw(population, n, repeats):
        return population, n, Counts({str(row): population.counts(rng, n) for row in range(repeats)})

    natural = [draw(population, n, 4 * REPEATS) for population in real for n in SIZES[1:4]]
    others = [draw(population, n, REPEATS) for population in real for n in (SIZES[0], SIZES[-1])]
    others += [draw(population, n, REPEATS) for population in synthetic for n in SIZES]
    fitted = {name: [[0.0] * len(tail_prior.features(name))] * 3 for name in tail_prior.FAMILIES}
    write(fitted)
    for _ in range(2):
        fitted = improve(
            fitted, [observe(*cell) for cell in natural], [observe(*cell) for cell in others], rng
        )
        write(fitted)


if __name__ == "__main__":
    torch.set_num_threads(1)
    main()
