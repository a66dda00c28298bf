"""Real servers for the tests. Ports are fixed, since the tests have a network to themselves."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from tests.engines.network import HUB, LOOPBACK, Machine

TOOLS = Path(os.environ.get("QUERYSIM_ENGINES", ".engines"))
HOST = LOOPBACK.address
JOB_PORT, S3_PORT, GCS_PORT, HDFS_PORT, BIGTABLE_PORT = 8099, 8333, 4443, 9870, 8086

S3_KEY, S3_SECRET = "test-key", "test-secret-that-must-not-leak"
S3_FLAGS = [
    f"--s3_endpoint_url=http://{HUB.address}:{S3_PORT}",
    "--s3_region_name=us-east-1",
    f"--s3_access_key_id={S3_KEY}",
    f"--s3_secret_access_key={S3_SECRET}",
]
HDFS_FLAGS = [f"--hdfs_host={HOST}", f"--hdfs_port={HDFS_PORT}", "--hdfs_user=root"]
# Without these, client libraries ask a cloud's metadata service for credentials.
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}

Server = AbstractContextManager[subprocess.Popen[bytes]]

_OPENED = ("sun.nio.ch", "java.nio", "java.util", "java.lang", "java.lang.invoke")


@contextmanager
def serve(
    command: list[str | Path],
    port: int,
    home: Path,
    env: Mapping[str, str] | None = None,
    on: Machine = LOOPBACK,
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a server in `home` on the machine `on`, once its port answers. It sees only `env`."""
    log = home / f"{port}.log"
    variables = {"PATH": os.environ["PATH"], "HOME": str(home), **NO_METADATA, **(env or {})}
    with log.open("wb") as output:
        process = subprocess.Popen(
            [*on.enter, *command],
            cwd=home,
            env=variables,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + 180
        while not _answers(on.address, port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-4000:]
            time.sleep(0.2)
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def s3(home: Path) -> Server:
    flags = ["-dir=/tmp", f"-ip={HUB.address}", "-ip.bind=0.0.0.0", "-master.telemetry=false"]
    flags += ["-master.volumeSizeLimitMB=1000", "-volume.max=100", "-s3", f"-s3.port={S3_PORT}"]
    keys = {"AWS_ACCESS_KEY_ID": S3_KEY, "AWS_SECRET_ACCESS_KEY": S3_SECRET}
    # Its parts talk through sockets with fixed names in /tmp, so `home` takes that place.
    script = 'exec 3< "$0" && mount --bind . /tmp && exec /proc/self/fd/3 server "$@"'
    private = ["unshare", "--mount", "sh", "-c", script]
    return serve([*private, TOOLS / "conda/bin/weed", *flags], S3_PORT, home, keys)


def gcs(home: Path, bucket: str) -> Server:
    (home / "buckets" / bucket).mkdir(parents=True)
    flags = ["-scheme=http", "-backend=memory", f"-data={home / 'buckets'}", f"-host={HOST}"]
    flags += [f"-port={GCS_PORT}", f"-external-url=http://{HOST}:{GCS_PORT}"]
    return serve([TOOLS / "bin/fake-gcs-server", *flags], GCS_PORT, home)


def bigtable(home: Path) -> Server:
    return serve([TOOLS / "bin/emulator", f"-address={HOST}:{BIGTABLE_PORT}"], BIGTABLE_PORT, home)


@contextmanager
def hdfs(home: Path) -> Iterator[None]:
    """A name node and one data node."""
    data_port = 9864
    settings = {
        "fs.defaultFS": f"hdfs://{HOST}:8020",
        "hadoop.tmp.dir": home,
        "dfs.replication": 1,
        "dfs.namenode.http-address": f"{HOST}:{HDFS_PORT}",
        "dfs.datanode.http.address": f"{HOST}:{data_port}",
        "dfs.datanode.address": f"{HOST}:9866",
        "dfs.datanode.ipc.address": f"{HOST}:9867",
        "dfs.datanode.hostname": HOST,
    }
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    # The jars hold no pages for the web servers that carry WebHDFS, and no log settings.
    for pages in ("hdfs", "datanode", "static"):
        (home / "resources/webapps" / pages).mkdir(parents=True)
    (home / "resources/log4j.properties").write_text(
        "log4j.rootLogger=WARN,out\n"
        "log4j.appender.out=org.apache.log4j.ConsoleAppender\n"
        "log4j.appender.out.layout=org.apache.log4j.SimpleLayout\n"
    )
    package = "org.apache.hadoop.hdfs.server"
    name_node = [*java("hdfs", f"{package}.namenode.NameNode", home), *flags]
    data_node = [*java("hdfs", f"{package}.datanode.DataNode", home), *flags]
    subprocess.run([*name_node, "-format"], check=True, capture_output=True)
    with serve(name_node, HDFS_PORT, home), serve(data_node, data_port, home):
        admin = java("hdfs", "org.apache.hadoop.hdfs.tools.DFSAdmin", home)
        report = [*admin, *flags, "-report", "-live"]
        assert any(
            b"Live datanodes (1)" in subprocess.run(report, capture_output=True).stdout
            for _ in range(30)
        )
        yield


def java(jars: str, main: str, home: Path, *options: str) -> list[str | Path]:
    """The command that runs the class `main` on the fetched folder `jars`, with JVM `options`."""
    opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED]
    # The quick compiler alone halves the cost of starting.
    tuning = ["-Xmx4g", "-XX:TieredStopAtLevel=1", f"-Djava.io.tmpdir={home}"]
    return [
        "java",
        *opens,
        *tuning,
        *options,
        "-Dlog4j2.level=WARN",
        "-cp",
        f"{TOOLS / jars}/*:{home}/resources",
        main,
    ]


def _answers(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
