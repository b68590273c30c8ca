"""Write tables from any DataFrame, and read them by key straight from S3.

    cistern.write(frame, "s3://ml/users", key="id")
    users = cistern.open("s3://ml/users")
    users.get(42)

The engine is loaded at the first call, so a process may fork until then.
"""

from cistern._admin import (
    compact,
    gc,
    history,
    hold,
    publish,
    release,
    rollback,
    staged,
    verify,
)
from cistern._delete import delete
from cistern._errors import (
    AccessDeniedError,
    BatchSkippedError,
    BusyError,
    ClosedError,
    CommitUnknownError,
    ConflictError,
    CorruptError,
    DuplicateKeyError,
    Error,
    ForkError,
    InvalidError,
    NeedsGroupError,
    NoEditionError,
    NoTableError,
    NoVersionError,
    RefusedError,
    RowError,
    StoreError,
    TimedOutError,
    UnsupportedError,
)
from cistern._group import Group, GroupSnapshot, open_group
from cistern._opening import Cache, OpenOptions
from cistern._query import Query
from cistern._reader import Matrix, Reader
from cistern._records import (
    Collection,
    Commit,
    GroupStatus,
    Increment,
    Info,
    Layer,
    MemberStatus,
    Stats,
    TierStats,
)
from cistern._scan import Scan
from cistern._table import Snapshot, Table, open
from cistern._write import write

__all__ = [
    "AccessDeniedError",
    "BatchSkippedError",
    "BusyError",
    "Cache",
    "ClosedError",
    "Collection",
    "Commit",
    "CommitUnknownError",
    "ConflictError",
    "CorruptError",
    "DuplicateKeyError",
    "Error",
    "ForkError",
    "Group",
    "GroupSnapshot",
    "GroupStatus",
    "Increment",
    "Info",
    "InvalidError",
    "Layer",
    "Matrix",
    "MemberStatus",
    "NeedsGroupError",
    "NoEditionError",
    "NoTableError",
    "NoVersionError",
    "OpenOptions",
    "Query",
    "Reader",
    "RefusedError",
    "RowError",
    "Scan",
    "Snapshot",
    "Stats",
    "StoreError",
    "Table",
    "TierStats",
    "TimedOutError",
    "UnsupportedError",
    "compact",
    "delete",
    "gc",
    "history",
    "hold",
    "open",
    "open_group",
    "publish",
    "release",
    "rollback",
    "staged",
    "verify",
    "write",
]
