"""The exceptions. Each stands for the Go error of the same name."""


class Error(Exception):
    """Any failure of Cistern's. An absent key is not one."""


class InvalidError(Error, ValueError):
    """A bad option, key, query or row."""


class RowError(InvalidError):
    """A row that cannot be stored. Rows are counted from 1, and the column may be empty."""

    row: int
    column: str


class DuplicateKeyError(InvalidError):
    """Two rows with one key. Rows are counted from 1."""

    key: str
    first: int
    second: int


class NeedsGroupError(InvalidError):
    """A table with editions must be collected with its group, or with no_group."""


class ClosedError(Error, ValueError):
    """The table, snapshot, group or scan is closed."""


class ForkError(Error, RuntimeError):
    """This process was forked from one that had used Cistern."""


class NoTableError(Error):
    """Nothing has been committed there."""


class NoVersionError(Error):
    """There is no such version, edition or staged write."""


class NoEditionError(NoVersionError):
    """A group's tables have no edition in common."""


class CorruptError(Error):
    """One of the table's objects is missing, cut short or damaged."""


class UnsupportedError(Error):
    """The table needs a newer release."""


class ConflictError(Error):
    """The commit was refused."""


class RefusedError(ConflictError):
    """A conflict that leaves the write staged. The flags say what publishing it would take."""

    write_id: str
    version: int
    needs_force: bool
    needs_discard_newer: bool
    needs_release: bool


class BatchSkippedError(ConflictError):
    """A higher batch of the stream has overtaken this one, whose rows are not in the table."""


class BusyError(Error):
    """Other writers kept the commit from landing. It may be tried again."""


class CommitUnknownError(Error):
    """The commit may have landed. Look for its write id in the history before writing again."""

    write_id: str | None = None


class StoreError(Error, OSError):
    """A disk, S3 or a server failed."""


class AccessDeniedError(StoreError, PermissionError):
    """The credentials or the token do not allow it."""


class TimedOutError(StoreError, TimeoutError):
    """A read passed the table's timeout, or a store did not answer."""


# Tracebacks then show the names that programs use.
for _class in list(globals().values()):
    if isinstance(_class, type):
        _class.__module__ = "cistern"
