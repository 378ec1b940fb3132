"""One running Vega engine for all the commands that a test process forks.

vl-convert takes half a second to start its engine, whose threads do not survive a fork. Each chart
is still drawn anew, by the real engine. A command that is not forked starts its own.
"""

import threading
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Client, Listener

import vl_convert


@cache
def address():
    """Start serving from this process, if it does not yet, and say where."""
    listener = Listener()
    threading.Thread(target=_serve, args=(listener,), daemon=True).start()
    return listener.address


def draw_at(address):
    """Have this process's charts drawn by the server, as long as it can be reached."""
    draw_here = vl_convert.vega_to_svg

    def draw(*arguments, **options):
        with suppress(OSError, EOFError), Client(address) as connection:
            connection.send((arguments, options))
            return connection.recv()
        return draw_here(*arguments, **options)

    vl_convert.vega_to_svg = draw


def _serve(listener):
    while True:
        # After any failure the command draws the chart itself, and so meets the same error.
        with suppress(Exception), listener.accept() as connection:
            arguments, options = connection.recv()
            connection.send(vl_convert.vega_to_svg(*arguments, **options))
