"""Machines on a bridge, inside the network namespace that the tests have to themselves."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# Reserved for examples, so it is the address of nothing else.
_NETWORK = "192.0.2"


@dataclass(frozen=True)
class Machine:
    """An address, and the words that make a command run there."""

    address: str
    enter: tuple[str, ...] = ()


LOOPBACK = Machine("127.0.0.1")
# Where the tests themselves run, as the other machines see it.
HUB = Machine(f"{_NETWORK}.1")


def make_bridge() -> None:
    _ip(HUB, "link add bridge0 type bridge", f"address add {HUB.address}/24 dev bridge0")
    _ip(HUB, "link set bridge0 up")


@contextmanager
def machine(number: int) -> Iterator[Machine]:
    """A new machine on the bridge, whose address ends in `number`."""
    hold = ["unshare", "--net", "sh", "-c", "echo ready && exec cat"]
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        new = Machine(f"{_NETWORK}.{number}", ("nsenter", f"--net=/proc/{holder.pid}/ns/net"))
        _ip(HUB, f"link add to{number} up master bridge0 type veth peer eth0 netns {holder.pid}")
        _ip(new, "link set lo up", f"address add {new.address}/24 dev eth0", "link set eth0 up")
        yield new


def _ip(on: Machine, *commands: str) -> None:
    for command in commands:
        subprocess.run([*on.enter, "ip", *command.split()], check=True)
