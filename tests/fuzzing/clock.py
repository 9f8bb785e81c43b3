"""Judging by CPU time, which other work on the machine hardly changes."""

import logging
import signal
import time
import traceback
from contextlib import contextmanager

# Four times the input may take this many times as long. Linear work takes 4, and quadratic work 16.
_MOST_GROWTH = 9


class Hang(BaseException):
    """Not an Exception, so that no handler of the product swallows it."""


@contextmanager
def cpu_cap(seconds):
    def stop(_, frame):
        # Raised in there, it can leave a handler's lock held, and any other thread that logs then waits for ever.
        if any(each.f_globals is vars(logging) for each, _ in traceback.walk_stack(frame)):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
        else:
            raise Hang(f"over {seconds} s of CPU time")

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def cpu_seconds(work, given, cap):
    started = time.thread_time()
    with cpu_cap(cap):
        work(given)
    return time.thread_time() - started


def takes_over(seconds, work, given):
    try:
        cpu_seconds(work, given, seconds)
    except Hang:
        return True
    return False


def outgrows(work, make, size, *, notable, cap):
    """Whether the time of `work(make(size))` grows much faster than `size`. Under `notable` seconds, it is noise."""
    try:
        # One slow run may be a first import or the garbage collector, so the growth has to show each time.
        for _ in range(3):
            small = cpu_seconds(work, make(size), cap)
            if small < notable or not takes_over(small * _MOST_GROWTH, work, make(4 * size)):
                return False
    except Hang:
        pass
    return True
