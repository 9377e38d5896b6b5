"""RQ: results, dependencies, retries and scheduled jobs, each done by a forking worker."""

from datetime import timedelta

from redis import Redis
from rq import Queue, Retry, Worker
from rq.scheduler import RQScheduler

from common import URL, run, until

redis = Redis.from_url(URL)
queue = Queue(connection=redis)


def work():
    Worker([queue], connection=redis).work(burst=True, logging_level="WARNING")


def results():
    jobs = queue.enqueue_many([Queue.prepare_data("math.factorial", [n]) for n in range(6)])
    assert len(queue) == 6
    work()
    assert [job.return_value() for job in jobs] == [1, 1, 2, 6, 24, 120]
    assert queue.finished_job_registry.count == 6


def dependencies():
    first = queue.enqueue("time.time_ns")
    second = queue.enqueue("time.time_ns", depends_on=first, at_front=True)
    assert second.is_deferred
    work()
    assert first.return_value() < second.return_value()


def retries():
    job = queue.enqueue("os.rmdir", "absent", retry=Retry(max=2))
    work()
    job.refresh()
    assert job.is_failed and job.retries_left == 0
    assert "FileNotFoundError" in job.latest_result().exc_string
    assert job in queue.failed_job_registry


def schedules():
    soon = queue.enqueue_in(timedelta(seconds=1), "math.factorial", 4)
    distant = queue.enqueue_in(timedelta(hours=1), "math.factorial", 5)
    scheduler = RQScheduler([queue], connection=redis)
    assert scheduler.acquire_locks() == {queue.name}
    until(lambda: scheduler.enqueue_scheduled_jobs() or soon.is_queued)
    work()
    assert soon.return_value() == 24
    assert distant.is_scheduled


run(results, dependencies, retries, schedules)
