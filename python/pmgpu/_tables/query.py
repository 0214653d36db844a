from __future__ import annotations

import importlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from pmgpu import _native
from pmgpu._handle import Handle
from pmgpu._options import Placement, RunOptions, placement_of, whole_number
from pmgpu._tables import cells

if TYPE_CHECKING:
    from typing_extensions import Unpack

Clause = str | Sequence[str]
"""Expressions in the query language, in one text with commas or as a list."""


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    """The group keys, and then what else was selected."""
    rows: list[tuple[Any, ...]]
    """Exact: a decimal is a Decimal, and a sum an int of any size. A null is None."""
    groups: int
    """Before the limit."""
    _traits: list[tuple[bool, bool]] = field(repr=False, compare=False)
    """For each column: whether it is float32, and whether it reads a declared decimal."""
    bytes_read: int
    placements: list[Placement]
    """One, or one for each shard."""

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def to_pandas(self) -> Any:
        """Decimals become float64, unless they come from a column that was declared so."""
        pandas = importlib.import_module("pandas")
        frame = pandas.DataFrame(self.rows, columns=self.columns)
        for place, column in enumerate(zip(*self.rows, strict=True)):
            is_float32, is_declared = self._traits[place]
            kinds = set(map(type, column))
            if is_float32 or (Decimal in kinds and not is_declared):
                dtype = "float32" if is_float32 else "float64"
                frame.isetitem(place, pandas.Series(column, dtype=object).astype(dtype))
            elif None in column and kinds & {int, bool}:  # as floats they would be rounded
                frame.isetitem(place, pandas.Series(column, dtype=object))
        return frame


@dataclass(frozen=True)
class QueryText:
    select: Clause
    where: str
    group_by: Clause
    order_by: Clause
    limit: int | None

    def native(self) -> _native.QueryText:
        select, group_by, order_by = (
            clause if isinstance(clause, str) else ", ".join(clause)
            for clause in (self.select, self.group_by, self.order_by)
        )
        limit = None if self.limit is None else whole_number(self.limit, "limit")
        return _native.QueryText(select, self.where, group_by, order_by, limit)


class Queryable:
    _handle: Handle

    if TYPE_CHECKING:

        @property
        def _stored(self) -> Any: ...

    def query(
        self,
        select: Clause = "count(*)",
        *,
        where: str = "",
        group_by: Clause = "",
        order_by: Clause = "",
        limit: int | None = None,
        **options: Unpack[RunOptions],
    ) -> QueryResult:
        """Filters, groups and aggregates in one pass. An array has the one column `values`."""
        text = QueryText(select, where, group_by, order_by, limit)
        with self._open_query(text, options) as query:
            return QueryResult(*query.run(cells), query.bytes_read, [placement_of(query.where())])

    def _require_no_assignments(self, what: str) -> None:
        """Only an array takes any."""

    @contextmanager
    def _open_query(self, text: QueryText, options: RunOptions) -> Iterator[_native.Query]:
        self._require_no_assignments("a query")
        run = self._handle.run_options(options, runs=1)
        query = _native.Query.open(self._stored, text.native(), run)
        try:
            yield query
        finally:
            query.drop()
