import os
import shutil
import socket
import subprocess
import time
import uuid

import pyarrow as pa
import pyarrow.fs
import pytest

import cistern

# No test may reach real AWS, or read the developer's own settings.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="cistern-test",
    AWS_SECRET_ACCESS_KEY="cistern-test-secret",
    AWS_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.fixture
def path(tmp_path):
    """Where there is no table yet."""
    return tmp_path / "table"


@pytest.fixture
def users(path):
    frame = pa.table({"id": [3, 1, 2], "name": ["Cy", "Al", None], "age": [33, 11, 22]})
    cistern.write(frame, path, key="id")
    with cistern.open(path, poll=None) as table:
        yield table


@pytest.fixture(scope="session")
def start():
    """Starts a server on a free port of loopback, which replaces {port} in its arguments."""
    started = []

    def start(program, *arguments, **environment):
        if shutil.which(program) is None:
            pytest.skip(f"{program} is not on PATH")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [program, *(str(argument).format(port=port) for argument in arguments)]
        process = subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.DEVNULL)
        started.append(process)
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return f"127.0.0.1:{port}"
            time.sleep(0.02)
        pytest.fail(f"{program} did not start")

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def minio(start, tmp_path_factory):
    home = tmp_path_factory.mktemp("minio")
    return start(
        *("minio", "server", "--quiet", "--address", "127.0.0.1:{port}", home / "data"),
        HOME=str(home),
        MINIO_UPDATE="off",
        MINIO_BROWSER="off",
        MINIO_CALLHOME_ENABLE="off",
        MINIO_ROOT_USER=os.environ["AWS_ACCESS_KEY_ID"],
        MINIO_ROOT_PASSWORD=os.environ["AWS_SECRET_ACCESS_KEY"],
    )


@pytest.fixture
def s3(minio, monkeypatch):
    """The URL of a table that is yet to be written, in a new bucket."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{minio}")
    bucket = uuid.uuid4().hex
    files = pyarrow.fs.S3FileSystem(
        endpoint_override=minio,
        scheme="http",
        region="us-east-1",
        access_key=os.environ["AWS_ACCESS_KEY_ID"],
        secret_key=os.environ["AWS_SECRET_ACCESS_KEY"],
        allow_bucket_creation=True,
        retry_strategy=pyarrow.fs.AwsStandardS3RetryStrategy(max_attempts=10),  # it is starting
    )
    files.create_dir(bucket)
    return f"s3://{bucket}/table"


@pytest.fixture
def serve(start):
    """Serves a table, and returns its URL."""

    def serve(location, **environment):
        arguments = ("serve", f"t={location}", "--listen", "127.0.0.1:{port}")
        return f"http://{start('cistern', *arguments, **environment)}/tables/t"

    return serve
