"""django-redis as Django's cache and its store of sessions."""

from datetime import date

from django.conf import settings
from django.contrib.sessions.backends.cache import SessionStore
from django.core.cache import cache

from common import URL, run, until

settings.configure(
    SECRET_KEY="for tests",
    CACHES={"default": {"BACKEND": "django_redis.cache.RedisCache", "LOCATION": f"{URL}/1"}},
)


def values():
    page = {"title": "Zoë", "day": date(2020, 2, 29), "body": bytes(range(256))}
    cache.set("page", page)
    assert not cache.add("page", "another")
    assert cache.get("page") == page
    cache.set("hits", 1)
    assert cache.incr("hits", 41) == 42
    assert cache.incr_version("hits") == 2
    assert (cache.get("hits"), cache.get("hits", version=2)) == (None, 42)


def timeouts():
    cache.set("token", "t", timeout=1000)
    assert 800 < cache.ttl("token") <= 1000
    assert cache.persist("token") and cache.ttl("token") is None
    assert cache.touch("token", 0.05)
    until(lambda: "token" not in cache)


def patterns():
    rows = {f"row:{n}": n for n in range(500)}
    cache.set_many(rows)
    assert cache.get_many(rows) == rows
    assert set(cache.iter_keys("row:*")) == rows.keys()
    assert cache.delete_pattern("row:*") >= 500  # SCAN may repeat a key.
    assert cache.keys("row:*") == []
    assert "page" in cache


def locks():
    with cache.lock("report", timeout=600):
        assert not cache.lock("report").acquire(blocking=False)
    assert cache.lock("report").acquire(blocking=False)


def sessions():
    session = SessionStore()
    session["cart"] = ["tea"]
    session.save()
    key = session.session_key
    assert SessionStore(key)["cart"] == ["tea"]
    session.flush()
    assert not session.exists(key)


run(values, timeouts, patterns, locks, sessions)
