"""Limits that the system puts on this process for a while."""

import os
import signal
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs the limits that Linux can set")


@contextmanager
def _limit(name, value):
    import resource

    before = resource.getrlimit(kind := getattr(resource, name))
    resource.setrlimit(kind, (value, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, before)


@contextmanager
def disk_full(after=0):
    """No file can grow past this many bytes. Python would keep its own compiled files cut short."""
    with mock.patch.object(sys, "dont_write_bytecode", True), _limit("RLIMIT_FSIZE", after):
        yield


@contextmanager
def unprivileged():
    """Root may write anywhere, so the check of permissions is left to the system, as for any other user."""
    if root := os.geteuid() == 0:
        os.setresuid(65534, 65534, 0)
    try:
        yield
    finally:
        if root:
            os.setresuid(0, 0, 0)


class Stuck(BaseException):
    pass


@contextmanager
def capped(gigabytes=1.5, seconds=30):
    """More memory than this is a `MemoryError`, and more of the processor's time is `Stuck`."""

    def stop(*_):
        raise Stuck

    used = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        with _limit("RLIMIT_AS", used + int(gigabytes * 2**30)):
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
