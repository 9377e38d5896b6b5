"""redis-py in RESP3, with its client-side cache. Every key and channel begins with app:."""

import os
from concurrent.futures import ThreadPoolExecutor

from redis import Redis
from redis.cache import CacheConfig
from redis.exceptions import NoPermissionError

from common import TIMEOUT_SECONDS, URL, run, until

TLS_FILES = {"ssl_ca_certs": "TLS_CA", "ssl_certfile": "TLS_CERT", "ssl_keyfile": "TLS_KEY"}


def connect(**options) -> Redis:
    tls = {option: os.environ[name] for option, name in TLS_FILES.items() if name in os.environ}
    return Redis.from_url(URL, protocol=3, decode_responses=True, **tls, **options)


redis = connect()


def values():
    assert redis.client_info()["resp"] == "3"
    large = "é" * 1_000_000
    redis.set("app:large", large)
    assert redis.get("app:large") == large
    redis.zadd("app:scores", {"ada": 1.5, "bob": 0.25})
    assert redis.zrange("app:scores", 0, -1, withscores=True) == [["bob", 0.25], ["ada", 1.5]]
    assert redis.memory_usage("app:large") >= 2_000_000


def client_side_cache():
    def reads() -> int:
        return redis.info("commandstats")["cmdstat_hgetall"]["calls"]

    cached = connect(cache_config=CacheConfig())
    redis.hset("app:user", "name", "ada")
    for _ in range(10):
        assert cached.hgetall("app:user") == {"name": "ada"}
    assert reads() == 1
    redis.hset("app:user", "name", "bob")
    until(lambda: cached.hgetall("app:user") == {"name": "bob"})
    assert reads() == 2
    redis.pexpire("app:user", 50)
    until(lambda: cached.hgetall("app:user") == {})
    redis.hset("app:user", "name", "eve")
    until(lambda: cached.hgetall("app:user") == {"name": "eve"})
    redis.flushdb()
    until(lambda: cached.hgetall("app:user") == {})


def rivals_lose_no_update():
    def add_watching(pipe):
        count = int(pipe.get("app:watched") or 0)
        pipe.multi()
        pipe.set("app:watched", count + 1)

    def add_both(_):
        redis.transaction(add_watching, "app:watched")
        with redis.lock("app:lock", timeout=600, sleep=0.005):
            redis.set("app:locked", int(redis.get("app:locked") or 0) + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_both, range(100)))
    assert redis.mget("app:watched", "app:locked") == ["100", "100"]


def messages():
    with redis.pubsub() as listener:
        listener.subscribe("app:news")
        assert listener.get_message(timeout=TIMEOUT_SECONDS)["type"] == "subscribe"
        assert redis.publish("app:news", "hello") == 1
        assert listener.get_message(timeout=TIMEOUT_SECONDS)["data"] == "hello"


def only_the_default_user_reaches_other_keys():
    try:
        redis.set("other", 1)
    except NoPermissionError:
        assert redis.acl_whoami() == "app"
    else:
        assert redis.acl_whoami() == "default"


run(
    values,
    client_side_cache,
    rivals_lose_no_update,
    messages,
    only_the_default_user_reaches_other_keys,
)
