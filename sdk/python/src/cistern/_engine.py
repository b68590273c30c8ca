"""Calls into the Go engine. engine/internal/bridge describes the requests and replies."""

import ctypes
import functools
import itertools
import json
import os
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from cistern import _errors, _values

T = TypeVar("T")

_DONE, _FAILED, _RUNNING = range(3)
# A call that has given a larger reply is not kept for another, since it holds that memory.
_MOST_KEPT_BYTES = 8 << 20
# After 3 seconds, a request that was interrupted is left to clean up by itself.
_MOST_POLLS_TO_STOP = 30

_FORKED = (
    "this process was forked from one that had used Cistern, whose engine cannot survive a fork. "
    "With multiprocessing, use the 'spawn' start method. "
    "With gunicorn, open tables in each worker: not before the fork, as --preload does"
)


class Reply(ctypes.Structure):
    """Bytes that the engine lends until the call returns, or the progress of a running call."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_int64),
        ("done", ctypes.c_int64),
        ("total", ctypes.c_int64),
    )


_idle: list["_Call"] = []
_loaded_by: int | None = None  # the process


@functools.cache
def _library() -> ctypes.CDLL:
    # Each of a CDLL's functions releases the GIL.
    library = ctypes.CDLL(str(Path(__file__).with_name("libcistern.so")))
    call, size = ctypes.c_size_t, ctypes.c_size_t
    for name, result, arguments in [
        ("new_call", call, [ctypes.POINTER(Reply)]),
        ("free_call", None, [call]),
        ("give_batch", None, [call, ctypes.c_void_p, size, ctypes.c_void_p]),
        ("start", ctypes.c_int, [call, ctypes.c_char_p, size, ctypes.c_int]),
        ("wait", ctypes.c_int, [call]),
        ("cancel", None, [call]),
    ]:
        function = getattr(library, f"cistern_{name}")
        function.restype = result
        function.argtypes = arguments
    return library


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Call:
    """The memory of one request after another."""

    def __init__(self) -> None:
        self.library = _library()
        self.reply = Reply()
        self.pack = _values.new_packer().pack
        self.handle = self.library.cistern_new_call(self.reply)
        weakref.finalize(self, _free_call, self.handle).atexit = False

    def give(self, batch: pa.RecordBatch) -> None:
        schema = batch.schema.serialize()
        _, capsule = batch.__arrow_c_array__()
        array = _capsule_pointer(capsule, b"arrow_array")
        self.library.cistern_give_batch(self.handle, schema.address, schema.size, array)

    def run(self, message: bytes, show_progress: Callable[[int, int], None] | None) -> int:
        # Only the main thread runs signal handlers, and only between its calls into the library.
        polls = show_progress is not None or threading.get_ident() == threading.main_thread().ident
        try:
            status: int = self.library.cistern_start(self.handle, message, len(message), polls)
            while status == _RUNNING:
                if show_progress is not None:
                    show_progress(self.reply.done, self.reply.total)
                status = self.library.cistern_wait(self.handle)
        except BaseException:
            self.library.cistern_cancel(self.handle)
            for _ in range(_MOST_POLLS_TO_STOP):
                if self.library.cistern_wait(self.handle) != _RUNNING:
                    break
            raise
        return status


def _free_call(handle: int) -> None:
    if os.getpid() == _loaded_by:
        _library().cistern_free_call(handle)


def call(
    request: tuple[object, ...],
    decode: Callable[[Reply], T],
    batch: pa.RecordBatch | None = None,
    show_progress: Callable[[int, int], None] | None = None,
) -> T:
    """Makes a request, and returns what decode copies from the reply."""
    global _loaded_by
    if os.getpid() != _loaded_by:
        if _loaded_by is not None:
            raise _errors.ForkError(_FORKED)
        _loaded_by = os.getpid()
    try:
        own = _idle.pop()
    except IndexError:
        own = _Call()
    message = own.pack(request)
    if batch is not None:
        own.give(batch)
    if own.run(message, show_progress) == _FAILED:
        raise _exception(as_json(own.reply))
    result = decode(own.reply)
    if own.reply.size <= _MOST_KEPT_BYTES:
        _idle.append(own)
    return result


def _exception(failure: dict[str, Any]) -> _errors.Error:
    error: _errors.Error = getattr(_errors, failure["class"])(failure["message"])
    vars(error).update(failure.get("attributes", {}))
    return error


def ignore(_: Reply) -> None:
    pass


def as_bytes(reply: Reply) -> bytes:
    return ctypes.string_at(reply.data, reply.size)


def as_json(reply: Reply) -> Any:  # noqa: ANN401 - each operation has its own shape
    return json.loads(as_bytes(reply))


def as_buffer(reply: Reply) -> pa.Buffer:
    buffer = pa.allocate_buffer(reply.size)
    ctypes.memmove(buffer.address, reply.data, reply.size)
    return buffer


def share_environment() -> None:
    """Comes before each request that opens a store."""
    call(("environment", [f"{name}={value}" for name, value in os.environ.items()]), ignore)


_handle_numbers = itertools.count(1)


class Handle:
    """Owns what the engine opens under its number, until it is closed or collected."""

    def __init__(self) -> None:
        self.number = next(_handle_numbers)
        self._finalizer = weakref.finalize(self, _close, "close", self.number)
        self._finalizer.atexit = False  # other handlers, and daemon threads, may still read

    @property
    def closed(self) -> bool:
        return not self._finalizer.alive

    def close(self, *, may_wait: bool = False) -> None:
        if self._finalizer.alive:
            _close("close_wait" if may_wait else "close", self.number)
            self._finalizer.detach()  # only now, in case that was interrupted

    def forget(self) -> None:
        """Says that the engine has nothing under the number."""
        self._finalizer.detach()

    def __reduce__(self) -> Any:  # noqa: ANN401 - it never returns
        # In another process, the number could be another table's.
        raise TypeError("what Cistern has open cannot be pickled: open it in each process")


def _close(operation: str, number: int) -> None:
    if os.getpid() == _loaded_by:
        call((operation, number), ignore)
