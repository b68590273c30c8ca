"""What the engine describes: commits, versions, counters and collections."""

import dataclasses
import datetime as dt
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Increment:
    """What an incremental rebuild found. The counts are 0 unless the rows were compared."""

    compared: bool
    added: int
    changed: int
    removed: int
    unchanged: int
    bytes: int
    full_reason: str | None = None
    """Why it wrote every row, if it did."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Commit:
    """One version of a table or, with a version of 0, a staged write."""

    version: int
    write_id: str
    operation: str
    time: dt.datetime
    rows: int
    """As stored, in all layers: those that newer layers hide count too."""
    bytes: int
    held: bool
    metadata: dict[str, str] = dataclasses.field(default_factory=dict)
    edition: str | None = None
    incremental: Increment | None = None
    written: int = 0
    """The rows of an append, or the keys of a delete."""
    unchanged: bool = False
    """The call had nothing to commit, and this is the commit that was there."""
    unconfirmed: bool = False
    """A stream's batch was taken for a replay, but the commits that would show it have expired."""
    restored: int | None = None
    """The version whose rows a rollback serves again."""
    oldest_version: int = 0

    def __repr__(self) -> str:
        name = f"version {self.version}" if self.version else f"staged write {self.write_id}"
        edition = f", edition {self.edition}" if self.edition else ""
        return f"<cistern.Commit {name}: {self.operation}, {self.rows:,} stored rows{edition}>"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Layer:
    """The files that one write made."""

    write_id: str
    partitioner: str
    partitions: int
    compression: str
    block_size: int
    files: int
    rows: int
    dead: int
    bytes: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class Info(Commit):
    """A table at one version."""

    table_id: str
    key: list[str]
    partition_key: list[str]
    layers: list[Layer]
    """Oldest first."""
    streams: dict[str, int] = dataclasses.field(default_factory=dict)
    """The last batch of each."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class TierStats:
    """The counters of one place that bytes come from."""

    hits: int
    misses: int
    requests: int
    bytes: int
    seconds: float
    errors: int
    last_error: str | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Stats:
    """What a table is serving, and where its bytes have come from since it was opened."""

    version: int
    committed: dt.datetime
    staleness: float
    """Seconds since the table was last seen to be at that version."""
    swaps: int
    swap_error: str | None
    """Why the last look for a new version failed, if it did."""
    mapped: TierStats
    memory: TierStats
    disk: TierStats
    redis: TierStats
    store: TierStats
    cache_bytes: int
    row_bytes: int
    cache_dir_bytes: int
    mirrored_files: int
    files: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class MemberStatus:
    """A table of a group: the commit that reads see, its latest, and any edition that it lacks."""

    served: Commit | None
    current: Commit | None
    lacks: str | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class GroupStatus:
    """The edition that a group is serving, and how each of its tables stands."""

    edition: str | None
    tables: dict[str, MemberStatus]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Collection:
    """What gc deleted from one table or, in a dry run, would."""

    deleted: list[str] = dataclasses.field(repr=False)
    bytes: int
    expired: int
    oldest_version: int
    held: bool
    commit: Commit | None = None
    held_by: str | None = None
    kept_for_group: int = 0


def commit_of(described: Json) -> Commit:
    return Commit(**_commit_fields(described))


def info_of(described: Json) -> Info:
    fields = _commit_fields(described)
    del fields["columns"]  # the schema has them
    fields["layers"] = [Layer(**layer) for layer in described["layers"] or []]
    return Info(**fields)


def stats_of(described: Json) -> Stats:
    fields: Json = {**described, "committed": dt.datetime.fromisoformat(described["committed"])}
    for tier in ("mapped", "memory", "disk", "redis", "store"):
        fields[tier] = TierStats(**described[tier])
    return Stats(**fields)


def group_status_of(described: Json, names: list[str]) -> GroupStatus:
    tables = {
        name: MemberStatus(
            served=_commit_in(table, "served"),
            current=_commit_in(table, "current"),
            lacks=table.get("lacks"),
        )
        for name, table in zip(names, described["tables"], strict=True)
    }
    return GroupStatus(edition=described.get("edition"), tables=tables)


def collection_of(described: Json) -> Collection:
    fields: Json = {**described, "commit": _commit_in(described, "commit")}
    fields["deleted"] = described["deleted"] or []
    return Collection(**fields)


def _commit_in(described: Json, name: str) -> Commit | None:
    return commit_of(described[name]) if name in described else None


def _commit_fields(described: Json) -> Json:
    fields = {**described, "time": dt.datetime.fromisoformat(described["time"])}
    if "incremental" in described:
        fields["incremental"] = Increment(**described["incremental"])
    return fields
