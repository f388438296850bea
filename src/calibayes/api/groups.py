"""The difference in diversity between groups of samples."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from calibayes.api.samples import Rows, Samples
from calibayes.api.standardised import standardised
from calibayes.checks import as_orders, check_level, listed, plural
from calibayes.data.codes import Coder, as_list, missing_among
from calibayes.data.coerce import as_counts
from calibayes.data.counts import Counts
from calibayes.errors import InputError
from calibayes.numerics.groups import Group, chance_positive, contrast
from calibayes.numerics.scores import MIDDLE, Tabulated
from calibayes.results.comparison import Comparison
from calibayes.results.estimate import Estimate

MOST_GROUPS = 100
_SHALLOWEST = 1 / 20  # of the median depth: a failed library must not set the depth for all


def compare_groups(
    counts: Any,
    groups: Any,
    subjects: Any = None,
    *,
    order: Any = (1, 2),
    depth: float | None = None,
    sample_coverage: float | None = None,
    level: float = 0.95,
    min_count: int | None = None,
) -> Comparison:
    """The difference in mean Hill diversity between each pair of groups, at a common depth.

    The interval allows for each sample's own uncertainty and for the spread between samples, which
    may differ between groups.

    Parameters
    ----------
    counts
        A table of samples: a `Counts`, or anything that `counts=` takes.
    groups
        Each sample's group: a sequence in the order of the samples, or a mapping or pandas Series by
        sample name. A sample with no group is left out and named in the notes.
    subjects
        Likewise, each sample's subject, where samples are repeated or paired. A subject's samples
        within a group are averaged, and a subject in two groups is compared with itself.
    order
        One or more of 0, 1 and 2.
    depth, sample_coverage
        Where to compare. By default, at the size of the smallest sample, but at no less than a
        twentieth of the median size.
    level, min_count
        As for `entropy`.

    Returns
    -------
    Estimate
        The first group of each pair minus the second, in order of appearance. It has `probability`
        (that the difference is positive), `independent_units`, `by_group` and `by_sample`. With two
        groups there is no axis of pairs.

    Examples
    --------
    >>> import calibayes as cb
    >>> table = [[30, 25, 28], [40, 38, 35], [20, 24, 22], [80, 5, 3], [60, 2, 4], [90, 4, 6]]
    >>> result = cb.compare_groups(table, ["even"] * 3 + ["uneven"] * 3, order=1)
    >>> result.low > 0, result.independent_units
    (True, 6)
    """
    level, orders = check_level(level), as_orders(order)
    data = as_counts(counts=counts)
    notes: list[str] = []
    rows, names, group_of, subject_of = _design(data, groups, subjects, notes)
    samples = Samples(data, min_count).only(rows)  # the whole table says whether it was filtered
    if depth is None and sample_coverage is None:
        sizes = samples.sample.trials
        depth = max(sizes.min(), np.ceil(np.median(sizes) * _SHALLOWEST))
    by_sample, tables = standardised(samples, orders, depth, sample_coverage, level)
    if (failed := np.isnan(tables[:, 0, 0, MIDDLE])).any():
        raise InputError(
            f"That sample coverage is out of reach for {samples.named(failed)}. Give a lower one, or a depth."
        )
    members = [
        Group.of(
            tables[group_of == place, 0],
            tables[group_of == place, 1],
            orders.reshape(-1),
            subject_of[group_of == place],
        )
        for place in range(len(names))
    ]
    pairs = list(combinations(range(len(names)), 2))
    differences = np.array([contrast(members[a], members[b]) for a, b in pairs])
    units = np.array([len(np.union1d(members[a].units, members[b].units)) for a, b in pairs])
    notes += _design_notes(members, pairs, subject_of, subjects is not None)

    by_order = samples.index(orders)[1]
    shared: dict[str, Any] = {
        "level": level,
        "unit": by_sample.unit,
        "method": "tail",
        "orders": by_sample.orders,
        "order": by_sample.order,
    }
    means = np.array([group.table() for group in members])[:, by_order]
    by_group = Estimate.from_law(
        means[..., MIDDLE],
        Tabulated(means),
        quantity=f"Mean {by_sample.quantity}",
        samples=names,
        sample_name="group",
        details={"independent_units": [group.size for group in members]},
        **shared,
    )
    pair_names = tuple(f"{names[a]} - {names[b]}" for a, b in pairs)
    index = (slice(None) if len(pairs) > 1 else 0, by_order)
    return Comparison.from_law(
        differences[index][..., MIDDLE],
        Tabulated(differences[index]),
        quantity=f"Difference in mean {by_sample.quantity}",
        sample_name="pair",
        **({"samples": pair_names} if len(pairs) > 1 else {"sample": pair_names[0]}),
        details={"probability": chance_positive(differences)[index], "independent_units": units[index[0]]}
        | ({"depth": round(depth)} if depth is not None else {"sample_coverage": sample_coverage}),
        notes=(*notes, *by_sample.notes),
        by_group=by_group,
        by_sample=replace(by_sample, details={"group": np.array(names)[group_of], **by_sample.details}),
        **shared,
    )


def _design(
    data: Counts, groups: Any, subjects: Any, notes: list[str]
) -> tuple[Rows, tuple[str, ...], Rows, Rows]:
    """The samples that take part, the groups' names, and each of those samples' group and subject."""
    labels = _by_sample(groups, "groups", data, notes)
    owners = list(range(len(data))) if subjects is None else _by_sample(subjects, "subjects", data, [])
    usable = np.ones(len(data), bool)
    lacks = {
        "observations": data.histograms.total == 0,
        "group": missing_among(labels),
        "subject": missing_among(owners),
    }
    for what, lacking in lacks.items():
        if (lost := lacking & usable).any():
            notes.append(f"Left out, with no {what}: {listed(np.array(data.samples)[lost], 20)}.")
        usable &= ~lacking
    rows, coder = np.flatnonzero(usable), Coder()
    group_of = coder.encode([labels[row] for row in rows])
    names = tuple(map(str, coder))
    if not 2 <= len(names) <= MOST_GROUPS:
        got = f"got {len(names):,} ({listed(names)})."
        raise InputError(
            " ".join([f"From 2 to {MOST_GROUPS} groups with observations are needed;", got, *notes])
        )
    return rows, names, group_of, Coder().encode([owners[row] for row in rows])


def _by_sample(values: Any, name: str, data: Counts, notes: list[str]) -> list[Any]:
    """A label for each sample, None where it has none."""
    index = values.index if hasattr(values, "iloc") else ()
    row_numbers = type(index).__name__ == "RangeIndex" and len(index) == len(data)
    named_index = not row_numbers and not set(map(str, index)).isdisjoint(data.samples)
    if isinstance(values, Mapping) or named_index:
        known = {str(sample): label for sample, label in values.items()}
        if len(known) < len(values):
            raise InputError(f"{name} names a sample twice.")
        if known.keys().isdisjoint(data.samples):
            raise InputError(
                f"No sample of the table ({listed(data.samples, 3)}) is among those "
                f"of {name} ({listed(known, 3)})."
            )
        present = set(data.samples)
        if extra := [sample for sample in known if sample not in present]:
            notes.append(f"Not in the table of counts: {listed(extra, 20)}.")
        labels = [known.get(sample) for sample in data.samples]
    elif isinstance(values, Iterable) and not isinstance(values, str):
        labels = as_list(values)
        if len(labels) != len(data):
            raise InputError(f"{name} has {plural(len(labels), 'value')} for {plural(len(data), 'sample')}.")
    else:
        raise InputError(f"{name} must give a label for each sample; got {values!r}.")
    return [None if isinstance(label, str) and not label.strip() else label for label in labels]


def _design_notes(
    members: list[Group], pairs: list[tuple[int, int]], subject_of: Rows, given: bool
) -> list[str]:
    units, count = subject_of.max() + 1, len(subject_of)
    if given:
        paired = any(len(np.intersect1d(members[a].units, members[b].units)) for a, b in pairs)
        notes = [
            f"Assumed {plural(units, 'independent unit')}: the subjects behind {plural(count, 'sample')}"
            + (", paired across groups." if paired else ".")
        ]
    else:
        notes = [
            f"Assumed {count:,} independent units, one for each sample. If samples "
            "share a subject, name the subjects."
        ]
    if any(members[a].size == members[b].size == 1 for a, b in pairs):
        notes.append(
            "Where both groups have one unit, the interval is for those two alone: "
            "it holds no spread between units."
        )
    elif any(group.size == 1 for group in members):
        notes.append("A group of one unit is taken to vary as much as the group it is compared with.")
    several = " Each pair has its own interval, with no allowance for there being several." * (len(pairs) > 1)
    return [*notes, f"The probability is that of a positive difference.{several}"]
