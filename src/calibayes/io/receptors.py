"""Immune-receptor tables that have a row for each chain of a cell, or for each read."""

from __future__ import annotations

import re
from dataclasses import replace

from calibayes.data.roles import (
    RECEPTOR,
    with_role,
)
from calibayes.errors import InputError
from calibayes.io.long import Roles, list_roles
from calibayes.io.options import Reading, ask, option
from calibayes.io.table import Table

_CLONE = re.compile(r"cloneid|rawclonotypeid|clonotypeid")


def single_cell_roles(table: Table, reading: Reading, cell: int, named: list[int]) -> Roles:
    """A row for each chain of each cell, as Cell Ranger and the AIRR format have it."""
    if reading.count is None:
        raise ask(
            f"{table.where} has a row for each chain of a cell, and could be counted by cells or by reads.",
            {"--count cells": "the cells of each clonotype, as is usual for single cells"}
            | {option("count", table.names[at]): "each chain's reads or UMIs" for at in named}
            | {"--count rows": "the chains of each clonotype"},
        )
    if reading.count not in ("cells", "rows"):
        roles = list_roles(table, reading, table.find(reading.count), receptors=True)
        return roles if reading.column else replace(roles, symbol=())
    clones = with_role(table.names, _CLONE)
    if reading.column is None and not clones:
        raise InputError(
            f"{table.where} has no column clone_id. Name the column of clonotypes with --column."
        )
    roles = list_roles(table, reading, None, receptors=True)
    symbol = roles.symbol if reading.column else (clones[0],)
    return replace(roles, symbol=symbol, cell=cell if reading.count == "cells" else None)


def receptors_without_counts(table: Table, reading: Reading) -> Roles:
    """A row for each read, which needs a column that says of which clonotype."""
    roles = list_roles(table, reading, None, receptors=True)
    if roles.symbol:
        return roles
    raise ask(
        f"{table.where} has no column of counts, so each row is a read, but of which clonotype?",
        {
            option("column", table.names[at]): ""
            for at in with_role(table.names, RECEPTOR)
            if not table.is_numeric(at)
        }
        or {"--column NAME": ""},
    )
