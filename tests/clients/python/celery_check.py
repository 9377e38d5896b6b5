"""Celery: chains, chords, countdowns, retries and remote control of the runner's worker."""

import time

from celery import chord

from celery_tasks import app, multiply, now, shaky, total
from common import TIMEOUT_SECONDS, run, until


def chains():
    steps = multiply.s(2, 3) | multiply.s(7) | multiply.s(10)
    assert steps.delay().get(TIMEOUT_SECONDS) == 420


def chords():
    squares = chord((multiply.s(n, n) for n in range(50)), total.s())
    assert squares.delay().get(TIMEOUT_SECONDS) == sum(n * n for n in range(50))


def countdowns():
    sent = time.time()
    assert now.apply_async(countdown=0.5).get(TIMEOUT_SECONDS) >= sent + 0.4


def retries():
    lucky, doomed = shaky.delay(2), shaky.delay(9)
    assert lucky.get(TIMEOUT_SECONDS) == 2
    assert str(doomed.get(TIMEOUT_SECONDS, propagate=False)) == "attempt 3"
    assert doomed.state == "FAILURE"


def remote_control():
    def products() -> list:
        workers = app.control.inspect(timeout=5, limit=1).stats() or {}
        return [worker["total"][multiply.name] for worker in workers.values()]

    until(lambda: products() == [53])


run(chains, chords, countdowns, retries, remote_control)
