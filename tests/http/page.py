"""The status page, in a browser."""

import random

from browser import Browser
from rig import Rig, wait_for

# Each name, and how the page must show it.
NAMES = {
    b"<img/src=x/onerror=window.hit=1>": "<img/src=x/onerror=window.hit=1>",
    b'"}]</script><script>window.hit=1</script>': '"}]</script><script>window.hit=1</script>',
    b"\xff\x00\r\n\\x41": r"\xff\x00\x0d\x0a\\x41",
    "café:日本".encode(): "café:日本",
    "report\u202egpj.exe".encode(): r"report\xe2\x80\xaegpj.exe",
    b"k" * 5000: "k" * 1024 + "… (5,000 bytes)",
}
CLIENT_NAME = "<svg/onload=window.hit=1>"


def expect_clean(browser: Browser, origin: str):
    assert browser.evaluate("window.hit") is None
    assert not browser.heard("Runtime.exceptionThrown"), browser.heard("Runtime.exceptionThrown")
    assert not browser.heard("Log.entryAdded"), browser.heard("Log.entryAdded")
    urls = [event["request"]["url"] for event in browser.heard("Network.requestWillBeSent")]
    assert urls and all(origin in url for url in urls), urls


def hostile_names_stay_text(rig: Rig, browser: Browser):
    server, client = rig.start("--slowlog-log-slower-than", "0")
    client.call("CLIENT", "SETNAME", CLIENT_NAME)
    client.pipeline(*(["SET", name, "v"] for name in NAMES))
    browser.open(f"http://127.0.0.1:{server.http_port}/")

    def shows_all():
        client.pipeline(*(["GET", name] for name in NAMES))
        panels = "#hot code", "#big code"
        return all(set(browser.texts(panel)) == set(NAMES.values()) for panel in panels)

    wait_for(shows_all, "every key")
    assert set(list(NAMES.values())[:-1]) < set(browser.texts("#slow code"))
    assert CLIENT_NAME in browser.texts("#slow code") and CLIENT_NAME in browser.text("#clients")
    assert not browser.texts("main img, main script, td svg")
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect_clean(browser, f"127.0.0.1:{server.http_port}/")

    attempt = "try { document.body.innerHTML = '<b>x</b>' } catch (error) { error.name }"
    assert browser.evaluate(attempt) == "TypeError", "the policy lets a string become markup"

    server.stop()
    wait_for(lambda: browser.text("#state") == "The server does not answer", "word of the stop")


def a_user_sees_only_their_own(rig: Rig, browser: Browser):
    server, client = rig.start()
    client.call("MSET", "app:cart", 1, "payroll", 2)
    client.call("ACL", "SETUSER", "app", "on", ">secret", "~app:*", "+@read")
    client.call("CONFIG", "SET", "requirepass", "other")
    browser.open(f"http://app:secret@127.0.0.1:{server.http_port}/")
    wait_for(lambda: browser.texts("#big code") == ["app:cart"], "the user's key")
    assert "payroll" not in browser.text("body")
    for panel, command in {"memory": "INFO", "hot": "HOTKEYS GET", "slow": "SLOWLOG GET"}.items():
        assert browser.text(f"#{panel} div") == f"This needs the right to run {command}."
    expect_clean(browser, f"127.0.0.1:{server.http_port}/")


def work(client, draw: random.Random):
    products = (f"product:{int(draw.paretovariate(0.6))}" for _ in range(draw.randint(100, 300)))
    client.pipeline(*(["GET", key] for key in products), *[["ZINCRBY", "scores", 1, "ada"]] * 20)
    client.call("SET", f"session:{draw.getrandbits(32):x}", "s" * 4000, "EX", 3600)


def every_panel_is_filled(rig: Rig, browser: Browser):
    primary, client, replica = rig.start_pair()
    client.call("CONFIG", "SET", "maxmemory", "256mb", "slowlog-log-slower-than", 500)
    client.call("CLIENT", "SETNAME", "storefront")
    client.pipeline(*(["SET", f"product:{i}", "p" * 200] for i in range(200)))
    client.call("RPUSH", "queue:mail", *range(50000))
    client.call("SADD", "visitors:today", *(f"v{i}" for i in range(20000)))
    client.call("SORT", "queue:mail", "LIMIT", 0, 5, "DESC")
    client.call("CONFIG", "SET", "slowlog-log-slower-than", -1)
    draw = random.Random(1)
    browser.open(f"http://localhost:{primary.http_port}/")

    def has_plots():
        work(client, draw)
        paths = "[...document.querySelectorAll('.line')].map(line => line.getAttribute('d'))"
        return sum(path.count("L") >= 2 for path in browser.evaluate(paths)) >= 5

    wait_for(has_plots, "five lines")
    assert browser.text("#state") == "Ready"
    assert browser.texts("#hot code")[0] == "product:1"
    assert set(browser.texts("#big code")[:2]) == {"queue:mail", "visitors:today"}
    assert "sort queue:mail LIMIT 0 5 DESC" in browser.text("#slow")
    assert "storefront" in browser.text("#clients")
    assert "Append-only filehealthy" in browser.text("#persistence")
    assert f"127.0.0.1:{replica.port}online" in browser.text("#replication")
    assert not any(word in browser.text("body") for word in ("NaN", "undefined", "null"))
    expect_clean(browser, f"localhost:{primary.http_port}/")
    for name, scheme, width in (
        ("light", "light", 1400),
        ("dark", "dark", 1400),
        ("phone", "light", 400),
    ):
        browser.screenshot(rig.arguments.screenshots / f"{name}.png", scheme, width)
        assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), name

    primary.stop()
    browser.open(f"http://localhost:{replica.http_port}/")
    wait_for(lambda: "link to the primary is down" in browser.text("#state"), "the replica's state")
    assert "Linkdown" in browser.text("#replication")


CHECKS = [hostile_names_stay_text, a_user_sees_only_their_own, every_panel_is_filled]
