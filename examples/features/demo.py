"""Runs the job for the last two days of the orders, while gunicorn serves the table."""

import argparse
import contextlib
import datetime as dt
import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import cistern
import job
import orders

WORKERS = 3


@contextlib.contextmanager
def serving(table: str, *flags: str) -> Iterator[int]:
    """Runs the service on a free port of this machine, and gives the port."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        gunicorn = subprocess.Popen(
            [
                *(sys.executable, "-m", "gunicorn", "service:app", f"--workers={WORKERS}"),
                *(f"--bind=fd://{listener.fileno()}", f"--pythonpath={Path(__file__).parent}"),
                *("--log-level=warning", "--no-control-socket", *flags),
            ],
            env={**os.environ, "FEATURES_TABLE": table},
            pass_fds=[listener.fileno()],
        )
    try:
        yield port
    finally:
        gunicorn.terminate()
        gunicorn.wait()


def ask(port: int, ids: list[str]) -> dict[str, Any]:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as service:
        service.request("GET", "/score?" + urlencode({"id": ids}, doseq=True))
        response = service.getresponse()
        if response.status != 200:
            raise OSError(f"the service said {response.status}: {response.read().decode()}")
        reply: dict[str, Any] = json.load(response)
    return reply


def show(port: int, ids: list[str], commit: cistern.Commit) -> None:
    """Waits for the commit: each worker looks for a new version once a second."""
    for _ in range(600):
        reply = ask(port, ids)
        if reply["edition"] == commit.edition:
            print(f"  {json.dumps(reply)}")
            return
        time.sleep(0.1)
    raise TimeoutError(f"the service has not moved to {commit.edition}")


def run(flags: argparse.Namespace, table: str) -> None:
    all_orders = orders.load(flags)
    days = all_orders["day"].unique().sort().tail(2)
    users = all_orders.sort("day", "user_id")["user_id"]
    ids = list(dict.fromkeys([users[0], users[-1], "nobody"]))
    with serving(table) as port:
        for day in days:
            show(port, ids, job.run(all_orders, table, day, retain=dt.timedelta(days=7)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    orders.add_flags(parser)
    flags = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as table:
            run(flags, table)
    except (cistern.Error, OSError, ValueError) as error:
        sys.exit(f"demo: {error}")


if __name__ == "__main__":
    main()
