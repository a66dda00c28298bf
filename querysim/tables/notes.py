"""What a reader chose on its own. The command line prints these notes; the library is silent."""

from collections.abc import Callable

listeners: list[Callable[[str], None]] = []


def note(message: str) -> None:
    """Pass `message` to whoever listens."""
    for listener in listeners:
        listener(message)
