"""A progress bar, for a terminal or a notebook."""

import sys
from collections.abc import Callable

from cistern._closing import Closing


class Progress(Closing):
    """Counts rows through the stages of a job. One that is not shown does nothing."""

    def __init__(self, show: bool | None) -> None:
        if show is None:
            show = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._bar = None
        self._stage: tuple[str, int | None] | None = None
        if show:
            from tqdm import tqdm  # a service that only reads need not load it

            self._bar = tqdm(unit=" rows", unit_scale=True, leave=False)

    def show(self, stage: str, done: int, total: int | None) -> None:
        if self._bar is None:
            return
        if (stage, total) != self._stage:
            self._stage = (stage, total)
            self._bar.set_description(stage, refresh=False)
            self._bar.total = total
            self._bar.reset()
        self._bar.update(done - self._bar.n)

    def of_engine(self, before: str, during: str) -> Callable[[int, int], None] | None:
        """Returns what shows a request's progress, which has no total until the rows are sorted."""
        if self._bar is None:
            return None
        return lambda done, total: self.show(during if total else before, done, total or None)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
