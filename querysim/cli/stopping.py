"""Ctrl-C and a scheduler's SIGTERM, which both stop a command after it has cleaned up."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_AGAIN_SECONDS = 0.1


@contextmanager
def stoppable() -> Iterator[None]:
    """Make either signal a `KeyboardInterrupt` that leaves the block, wherever it arrives.

    Python drops an exception that is raised in a finaliser, as importing runs many of, and so does
    a library's bare `except`. So a timer raises it again until the block has been left.
    """
    has_timer = hasattr(signal, "setitimer")  # Windows has none.
    is_stopped = False

    def stop(number: int, _: object) -> None:
        nonlocal is_stopped
        is_stopped = True
        if has_timer:
            signal.signal(signal.SIGALRM, stop)
            signal.setitimer(signal.ITIMER_REAL, _AGAIN_SECONDS)
        # Only a person who presses Ctrl-C again may cut the clean-up short.
        if number == signal.SIGINT or not _is_cleaning_up():
            raise KeyboardInterrupt

    report = sys.unraisablehook
    sys.unraisablehook = lambda dropped: None if is_stopped else report(dropped)
    signal.signal(signal.SIGTERM, stop)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # As it is for a job in the background.
        signal.signal(signal.SIGINT, stop)
    try:
        yield
    except Exception:
        if is_stopped:  # A half-imported library may have made another error of it.
            raise KeyboardInterrupt from None
        raise
    finally:
        if has_timer:
            signal.signal(signal.SIGALRM, signal.SIG_IGN)


def _is_cleaning_up() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
