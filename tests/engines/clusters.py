"""Beam's job servers, in front of standalone Flink and Spark clusters of two nodes each.

A node is a network namespace with an address, an engine process and a pool of Python workers.
"""

import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from tests.engines.network import HUB, Machine, machine
from tests.engines.servers import HOST, JOB_PORT, TOOLS, Server, java, serve

_FLINK_SETTINGS = Path(__file__).parent / "flink"
_FLINK_PORT, _SPARK_PORT, _NODE_PORT = 8081, 7077, 7001

# Starts the workers on a machine, and tells them the process id of its engine.
Pool = Callable[[Machine, int], Server]


class Cluster(ExitStack):
    """Runs engines in the folder `home` until the `with` block ends."""

    def __init__(self, home: Path, pool: Pool) -> None:
        super().__init__()
        self.home, self._pool = home, pool

    def flink(self) -> None:
        jars, settings = "flink-dist/pyflink/lib", ["--configDir", _FLINK_SETTINGS]
        package = "org.apache.flink.runtime"
        manager = java(jars, f"{package}.entrypoint.StandaloneSessionClusterEntrypoint", self.home)
        self.enter_context(serve([*manager, *settings], _FLINK_PORT, self.home))
        # The package has no start scripts. They too ask this class how to divide the memory.
        tools = ["java", "-cp", f"{TOOLS / jars}/*:{TOOLS / jars}/../bin/*"]
        ask = [*tools, f"{package}.util.bash.BashJavaUtils", "GET_TM_RESOURCE_PARAMS", *settings]
        answer = subprocess.check_output(ask, text=True).splitlines()[-2:]
        limits, parts = (line.partition("RESULT:")[2].split() for line in answer)
        node = java(jars, f"{package}.taskexecutor.TaskManagerRunner", self.home, *limits)
        node += [*settings, *parts, f"-Dtaskmanager.rpc.port={_NODE_PORT}"]
        self._nodes(lambda on: [*node, f"-Dtaskmanager.host={on.address}"])
        driver = java("flink", "org.apache.beam.runners.flink.FlinkJobServerDriver", self.home)
        self._job_server([*driver, f"--flink-master={HOST}:{_FLINK_PORT}"])

    def spark(self) -> None:
        jars, address = "spark-dist/pyspark/jars", f"spark://{HUB.address}:{_SPARK_PORT}"
        master = java(jars, "org.apache.spark.deploy.master.Master", self.home)
        self.enter_context(
            serve([*master, "--host", HUB.address], _SPARK_PORT, self.home, _spark_env(HUB), HUB)
        )
        node = java(jars, "org.apache.spark.deploy.worker.Worker", self.home)
        node += ["--cores", "1", "--port", str(_NODE_PORT), "--work-dir", "work"]
        self._nodes(lambda on: [*node, "--host", on.address, address])
        quick = "-Dspark.executor.extraJavaOptions=-XX:TieredStopAtLevel=1"
        driver = java(
            "spark", "org.apache.beam.runners.spark.SparkJobServerDriver", self.home, quick
        )
        self._job_server([*driver, f"--spark-master-url={address}"])

    def prism(self) -> None:
        command = [TOOLS / "bin/prism", f"--job_port={JOB_PORT}", "--serve_http=false"]
        engine = self.enter_context(serve(command, JOB_PORT, self.home))
        self.enter_context(self._pool(HUB, engine.pid))

    def _nodes(self, command: Callable[[Machine], list[str | Path]]) -> None:
        for number in (2, 3):
            node = self.enter_context(machine(number))
            (home := self.home / node.address).mkdir()
            engine = self.enter_context(
                serve(command(node), _NODE_PORT, home, _spark_env(node), node)
            )
            self.enter_context(self._pool(node, engine.pid))

    def _job_server(self, command: list[str | Path]) -> None:
        ports = [f"--job-port={JOB_PORT}", "--artifact-port=0", "--expansion-port=0"]
        flags = [f"--job-host={HOST}", f"--artifacts-dir={self.home}", *ports]
        self.enter_context(serve([*command, *flags], JOB_PORT, self.home, _spark_env(HUB)))


def _spark_env(on: Machine) -> dict[str, str]:
    home = str(TOOLS / "spark-dist/pyspark")
    return {"SPARK_HOME": home, "SPARK_LOCAL_IP": on.address, "SPARK_SCALA_VERSION": "2.12"}
