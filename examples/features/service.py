"""The model service, as a WSGI application: GET /score?id=7&id=12.

FEATURES_TABLE names the table.
"""

import datetime as dt
import functools
import json
import os
from urllib.parse import parse_qs
from wsgiref.types import StartResponse, WSGIEnvironment

import numpy as np
import numpy.typing as npt

import cistern

TABLE = os.environ["FEATURES_TABLE"]
COLUMNS = ["orders", "spent", "last_day", "weekdays"]


@functools.cache
def table() -> cistern.Table:
    """Opens the table at a worker's first request. At import could be before gunicorn forks."""
    return cistern.open(TABLE, timeout=5)


def score(ids: list[str]) -> dict[str, object]:
    # The day and the rows must be of one version, and a new one may come at any moment.
    with table().snapshot() as snapshot:
        info = snapshot.info
        features, found = snapshot.get_matrix(ids, COLUMNS, lengths={"weekdays": 7})
    chances = predict(features, dt.date.fromisoformat(info.metadata["day"]))
    return {
        "edition": info.edition,
        "scores": {ids[at]: round(float(chances[at]), 4) for at in np.flatnonzero(found)},
        "not_found": [ids[at] for at in np.flatnonzero(~found)],
    }


def predict(features: npt.NDArray[np.floating], day: dt.date) -> npt.NDArray[np.floating]:
    """The chance of an order on the next day, by a logistic regression with made-up weights."""
    orders, spent, last_day = features[:, :3].T
    weekdays = features[:, 3:]
    idle_days = (day - dt.date(1970, 1, 1)).days - last_day
    habit = weekdays[:, (day.weekday() + 1) % 7]
    inputs = np.column_stack([np.log(orders), np.arcsinh(spent), np.log1p(idle_days), habit])
    chances: npt.NDArray[np.floating] = 1 / (1 + np.exp(3 - inputs @ [0.8, 0.1, -0.5, 1.5]))
    return chances


def respond(request: WSGIEnvironment) -> tuple[str, dict[str, object]]:
    ids = parse_qs(request.get("QUERY_STRING", ""), keep_blank_values=True).get("id")
    if request["PATH_INFO"] != "/score" or not ids:
        return "400 Bad Request", {"error": "ask for /score?id=ID, with one id or more"}
    try:
        return "200 OK", score(ids)
    except cistern.Error as error:
        print(error, file=request["wsgi.errors"])
        return "503 Service Unavailable", {"error": "the features cannot be read"}


def app(request: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
    status, reply = respond(request)
    edition = str(reply.get("edition", ""))  # as a header too, for an access log
    start_response(status, [("Content-Type", "application/json"), ("X-Edition", edition)])
    return [json.dumps(reply).encode()]
