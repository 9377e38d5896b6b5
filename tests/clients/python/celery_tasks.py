"""A Celery application whose broker and store of results are both the server."""

import time

from celery import Celery

from common import URL

app = Celery(broker=f"{URL}/0", backend=f"{URL}/1")


@app.task
def multiply(a, b):
    return a * b


@app.task
def total(numbers):
    return sum(numbers)


@app.task
def now():
    return time.time()


@app.task(bind=True, max_retries=2, default_retry_delay=0.1)
def shaky(task, failures):
    if task.request.retries < failures:
        raise task.retry(exc=ValueError(f"attempt {task.request.retries + 1}"))
    return task.request.retries
