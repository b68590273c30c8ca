"""Forks, signals and exits, each in an interpreter of its own."""

import signal
import socket
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import cistern


def script(tmp_path, code, *arguments):
    file = tmp_path / "script.py"
    file.write_text("import sys\nimport cistern\n" + textwrap.dedent(code))
    return [sys.executable, "-u", file, *map(str, arguments)]


def output_of(command):
    return subprocess.run(
        command, stdout=subprocess.PIPE, text=True, timeout=120, check=True
    ).stdout


@pytest.mark.parametrize("method", ["spawn", "forkserver", "fork"])
def test_multiprocessing(users, path, tmp_path, method):
    code = """
        import multiprocessing

        def age(key):
            with cistern.open(sys.argv[1]) as table:
                return table.get(key)["age"]

        def in_children():
            with multiprocessing.get_context(sys.argv[2]).Pool(1) as pool:
                try:
                    return pool.map(age, [1, 2])
                except cistern.ForkError as error:
                    return error

        if __name__ == "__main__":
            print(in_children())
            age(1)
            print(in_children())
    """
    before, after = output_of(script(tmp_path, code, path, method)).splitlines()
    assert before == "[11, 22]"
    assert "use the 'spawn' start method" in after if method == "fork" else after == before


def test_a_forked_child_keeps_the_results_and_exits(path, tmp_path):
    cistern.write(pa.table({"id": np.arange(500_000)}), path, key="id")
    code = """
        import gc, os
        table = cistern.open(sys.argv[1])
        rows, batches = table.get_many([1, 2]), table.scan().batches()
        next(batches)
        if os.fork() == 0:
            for use in [lambda: table.get(1), lambda: next(batches)]:
                try:
                    use()
                except cistern.ForkError:
                    print("refused")
            print(rows["id"].to_pylist())
            table.close()
            del rows, batches, table
            gc.collect()
        else:
            print(os.wait()[1], table.get(1))
    """
    lines = output_of(script(tmp_path, code, path)).splitlines()
    assert lines == ["refused", "refused", "[1, 2]", "0 {'id': 1}"]


@pytest.mark.parametrize(
    "ending",
    [
        "batches = scan.batches(); next(batches)",
        "import duckdb; duckdb.sql('FROM scan LIMIT 1').fetchall()",
        "import pyarrow as pa; reader = pa.RecordBatchReader.from_stream(scan); next(reader)",
        "import threading; threading.Thread(target=lambda: list(scan), daemon=True).start()",
    ],
)
def test_the_interpreter_exits_in_the_middle_of_a_scan(path, tmp_path, ending):
    cistern.write(pa.table({"id": np.arange(5_000_000)}), path, key="id")
    code = f"scan = cistern.open(sys.argv[1]).scan()\n{ending}\nprint('done')"
    assert output_of(script(tmp_path, code, path)) == "done\n"


def test_a_table_is_open_for_handlers_at_exit(users, path, tmp_path):
    code = """
        import atexit
        atexit.register(lambda: print(table.get(1)["age"]))
        table = cistern.open(sys.argv[1])
    """
    assert output_of(script(tmp_path, code, path)) == "11\n"


@pytest.mark.parametrize(("before", "after"), [("disable", "enable"), ("enable", "disable")])
def test_faulthandler_does_not_make_a_cut_file_a_crash(users, path, tmp_path, before, after):
    code = f"""
        import faulthandler, os, pathlib
        faulthandler.{before}()
        table = cistern.open(sys.argv[1])
        table.get(1)
        faulthandler.{after}()
        for file in pathlib.Path(sys.argv[1], "data").glob("*/*"):
            os.truncate(file, 0)
        try:
            table.get(1)
        except cistern.CorruptError:
            print("damaged")
    """
    assert output_of(script(tmp_path, code, path)) == "damaged\n"


class Gate:
    """A proxy on loopback that holds requests back while it is shut."""

    def __init__(self, address):
        host, port = address.split(":")
        self.target = (host, int(port))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.is_open, self.is_holding = threading.Event(), threading.Event()
        self.is_open.set()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            client, server = self.listener.accept()[0], socket.create_connection(self.target)
            for ends in [(client, server), (server, client)]:
                threading.Thread(target=self.copy, args=ends, daemon=True).start()

    def copy(self, source, destination):
        with source:
            try:
                while data := source.recv(1 << 16):
                    if not self.is_open.is_set():
                        self.is_holding.set()
                    self.is_open.wait()
                    destination.sendall(data)
            except OSError:
                pass  # the other end has gone


@pytest.fixture
def gate(s3, minio, monkeypatch):
    cistern.write(pa.table({"id": [1]}), s3, key="id")
    gate = Gate(minio)
    monkeypatch.setenv("AWS_ENDPOINT_URL", gate.url)
    yield gate
    gate.is_open.set()


@pytest.mark.parametrize(
    "call",
    [
        "table.get(1)",
        "table.get_many(list(range(100_000)))",
        "table.scan()",
        "cistern.open(url)",
        "cistern.write(frame, url)",
    ],
)
def test_ctrl_c_interrupts_a_call_that_waits(gate, s3, tmp_path, call):
    code = f"""
        import signal
        import pyarrow as pa
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's job inherits none
        url, frame = sys.argv[1], pa.table({{"id": [2]}})
        table = cistern.open(url, poll=None)
        input("ready\\n")
        try:
            {call}
        except KeyboardInterrupt:
            input("interrupted\\n")
        print(table.get(1), len(cistern.history(url)))
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(script(tmp_path, code, s3), **pipes) as child:
        assert child.stdout.readline() == "ready\n"
        gate.is_open.clear()
        child.stdin.write("\n")
        assert gate.is_holding.wait(60)
        child.send_signal(signal.SIGINT)
        assert child.stdout.readline() == "interrupted\n"
        gate.is_open.set()
        assert child.communicate("\n", timeout=60)[0] == "{'id': 1} 1\n"


def test_other_threads_run_during_a_call(gate, s3):
    table = cistern.open(s3, poll=None)
    gate.is_open.clear()
    # The gate's threads are Python's too, so a call that kept the GIL would never end.
    threading.Timer(1, gate.is_open.set).start()
    assert table.get(1) == {"id": 1}


def test_timeout(gate, s3):
    table = cistern.open(s3, poll=None, timeout=0.05)
    gate.is_open.clear()
    with ThreadPoolExecutor(1) as pool:
        for get in [table.get, lambda key: pool.submit(table.get, key).result()]:
            with pytest.raises(cistern.TimedOutError, match="timeout of 50ms"):
                get(1)
