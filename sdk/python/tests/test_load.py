import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import cistern

ROWS = 40_000
THREADS = 8


def write(path, version):
    frame = pa.table({"id": np.arange(ROWS), "version": np.full(ROWS, version)})
    cistern.write(frame, path, key="id", memory="8MiB")


def read_all_ways(table, turn):
    keys = [turn % ROWS, 0, ROWS - 1]
    with table.snapshot() as snapshot:
        version = snapshot.info.version
        assert snapshot.get_many(pa.array(keys))["version"].to_pylist() == [version] * 3
    assert np.ptp(table.get_matrix(keys, ["version"]).values) == 0
    assert table.scan(keys[0]).to_arrow().num_rows == 1
    with pytest.raises(cistern.InvalidError):
        table.get_many(pa.array(["a wrong key"]))


def read(table, calls):
    latest = 0
    for turn in range(calls):
        row = table.get(turn % ROWS)
        assert row["id"] == turn % ROWS and row["version"] >= latest
        latest = row["version"]
        if turn % 100 == 0:
            read_all_ways(table, turn)
        if turn % 5000 == 0:  # left for the collector to close
            next(table.scan().batches())
            table.snapshot()


def own_bytes():
    """What is resident, less the pages of files."""
    _, resident, shared, *_ = Path("/proc/self/statm").read_text().split()
    return (int(resident) - int(shared)) * resource.getpagesize()


def measure(path):
    """Returns the memory after each tenth of a million calls, the swaps, and the files mapped."""
    write(path, 1)
    table = cistern.open(path, poll=0.01)
    sizes = []
    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(10):
            readers = [pool.submit(read, table, 100_000 // THREADS) for _ in range(THREADS)]
            for _ in range(5):
                write(path, table.info.version + 1)
                table.refresh()
            for reader in readers:
                reader.result()
            sizes.append(own_bytes())
    return sizes, table.stats().swaps, Path("/proc/self/maps").read_text().count(str(path))


def test_a_million_calls_through_swaps_leave_memory_flat(path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as own:
        sizes, swaps, mapped = own.submit(measure, path).result()
    assert swaps == 50
    assert mapped <= 3
    # Over the 500,000 calls between, this is 17 bytes for each: less than any allocation.
    assert min(sizes[-3:]) - max(sizes[:3]) < 8 << 20, sizes


def stream_growth(path):
    def batches(count):
        for part in range(count):
            ids = np.arange(32_768) * count + part
            blobs = pa.FixedSizeListArray.from_arrays(np.full(32_768 * 16, 0.5), 16)
            yield pa.record_batch({"id": ids, "blob": blobs})
            peaks.append(own_bytes())

    peaks = []
    source = pa.RecordBatchReader.from_batches(next(batches(1)).schema, batches(100))
    cistern.write(source, path, key="id", memory="16MiB")
    for _ in cistern.open(path).scan().batches():
        peaks.append(own_bytes())
    return max(peaks) - peaks[0]


def test_a_stream_of_425_mib_is_written_and_scanned_in_far_less(path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as own:
        assert own.submit(stream_growth, path).result() < 200 << 20
