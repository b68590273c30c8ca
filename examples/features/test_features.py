"""The job and the service, end to end, against a plain computation in memory."""

import collections
import csv
import datetime as dt
import math
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import cistern
import demo
import job

DAYS = [dt.date(2026, 5, 30), dt.date(2026, 5, 31)]
USERS = ["007", "7", "a&id=b", "é", *(f"u{number}" for number in range(400))]

Order = collections.namedtuple("Order", "user_id time amount")


def run_job(*arguments):
    job.main([str(argument) for argument in arguments])


@pytest.fixture
def orders():
    seeded = random.Random(1)
    end = dt.datetime.combine(DAYS[-1], dt.time(23, 59, 59))
    made = [Order("newcomer", end, 5.0)]
    for _ in range(2000):
        when = end - dt.timedelta(seconds=seeded.randrange(60 * 86400))
        made.append(Order(seeded.choice(USERS), when, seeded.randrange(-500, 9000) / 100))
    return made


@pytest.fixture
def orders_csv(orders, tmp_path):
    path = tmp_path / "orders.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([Order._fields, *orders])
    return path


def scores_on(day, orders):
    by_user = collections.defaultdict(list)
    for order in orders:
        if order.time.date() <= day:
            by_user[order.user_id].append(order)
    tomorrow = day + dt.timedelta(days=1)
    scores = {}
    for user, own in by_user.items():
        spent = sum(order.amount for order in own)
        idle = (day - max(order.time for order in own).date()).days
        habit = sum(order.time.weekday() == tomorrow.weekday() for order in own) / len(own)
        logit = 0.8 * math.log(len(own)) + 0.1 * math.asinh(spent) - 0.5 * math.log(1 + idle)
        scores[user] = 1 / (1 + math.exp(3 - logit - 1.5 * habit))
    return scores


def test_every_worker_answers_rightly_through_a_swap(orders, orders_csv, tmp_path):
    table = str(tmp_path / "table")
    wanted = {str(day): scores_on(day, orders) for day in DAYS}
    log = tmp_path / "access.log"
    log.touch()
    logging = [f"--access-logfile={log}", "--access-logformat=%({x-edition}o)s %(p)s"]

    def check(port):
        ids = ["nobody", *USERS[:4], "newcomer", *random.sample(USERS[4:], 50)]
        reply = demo.ask(port, ids)
        scores = wanted[reply["edition"][:10]]
        assert reply["not_found"] == [user for user in ids if user not in scores]
        known = {user: scores[user] for user in ids if user in scores}
        assert reply["scores"] == pytest.approx(known, abs=1e-4)

    def check_until_every_worker_has(day, port):
        deadline = time.monotonic() + 120
        while True:
            list(pool.map(check, [port] * 12))
            lines = set(log.read_text().splitlines())
            if len({line for line in lines if line.startswith(str(day))}) == demo.WORKERS:
                return
            assert time.monotonic() < deadline, lines
            time.sleep(0.05)

    with demo.serving(table, "--preload", *logging) as port, ThreadPoolExecutor(8) as pool:
        with pytest.raises(OSError, match="503"):
            demo.ask(port, ["7"])
        with pytest.raises(OSError, match="400"):
            demo.ask(port, [])
        run_job(table, "--orders", orders_csv, "--day", DAYS[0])
        check_until_every_worker_has(DAYS[0], port)
        second = pool.submit(run_job, table, "--orders", orders_csv)
        check_until_every_worker_has(DAYS[1], port)
        second.result()

    latest = cistern.history(table)[0].incremental
    active = {order.user_id for order in orders if order.time.date() == DAYS[1]}
    assert (latest.added, latest.changed, latest.full_reason) == (1, len(active) - 1, None)


def test_parquet_gives_the_same_rows_and_old_versions_expire(orders, orders_csv, tmp_path):
    table = tmp_path / "table"
    parquet = tmp_path / "orders.parquet"
    pl.DataFrame(orders, ["who", "when", "paid"], orient="row").write_parquet(parquet)
    run_job(table, "--orders", orders_csv)
    names = ["--user=who", "--time=when", "--amount=paid"]
    run_job(table, "--orders", parquet, *names)
    second, _ = cistern.history(table)
    assert second.incremental.unchanged == len({order.user_id for order in orders})

    run_job(table, "--orders", parquet, *names, "--retain-days=0")
    assert min(commit.version for commit in cistern.history(table)) > second.version


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,01/02/2026,3", "row 2, column 'time': '01/02/2026' is not a date"),
        ("1,2026-02-01,NaN", "row 2, column 'amount': 'NaN' is not an amount"),
        (",2026-02-01,3", "row 2, column 'user_id': None is not an id"),
    ],
)
def test_a_bad_order_is_refused(tmp_path, rows, message):
    path = tmp_path / "orders.csv"
    path.write_text(f"user_id,time,amount\n1,2026-01-01,2\n{rows}\n")
    with pytest.raises(SystemExit, match=message):
        run_job(tmp_path / "table", "--orders", path)
    assert not (tmp_path / "table").exists()


def test_the_demo_runs_on_its_own_data():
    printed = subprocess.check_output([sys.executable, demo.__file__], text=True)
    assert printed.count('"not_found": ["nobody"]') == 2
