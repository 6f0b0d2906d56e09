"""Interrupt a call at a chosen line of the package."""

import itertools
import signal
import sys


def throw():
    raise KeyboardInterrupt


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def traced(on_line, call, *arguments, within=("online_poss.",)):
    """Make the call, and run `on_line` before each line in the modules that start so."""

    def trace(frame, event, _):
        if not frame.f_globals.get("__name__", "").startswith(within):
            return None
        if event == "line":
            on_line()
        return trace

    # CPython never forgets an exception whose handler a tracer has cut short. A generator
    # has an exception state of its own, so later tests do not inherit this one.
    def apart():
        yield call(*arguments)

    usual, handler = sys.gettrace(), signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.settrace(trace)
    try:
        next(apart())
    finally:
        sys.settrace(usual)
        signal.signal(signal.SIGINT, handler)


def count_lines(call, *arguments):
    lines = itertools.count()
    traced(lines.__next__, call, *arguments)
    return next(lines)


def is_cut(number, act, call, *arguments, **options):
    """Make the call, and `act` before its nth line. True if that interrupted it."""
    lines = itertools.count()
    try:
        traced(lambda: next(lines) == number and act(), call, *arguments, **options)
    except KeyboardInterrupt:
        return True
    return False
