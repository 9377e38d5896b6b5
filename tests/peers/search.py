"""Runs Debian's build of RediSearch, which has threads and types of its own, on both servers."""

import contextlib
import random
import shutil
import threading
from pathlib import Path

from following import catch_up, follow, info, wait_until
from replay import hold_snapshots, wait_until_loaded
from resp import Connection
from server import Server
from transfer import Mismatch, dump_of, problems_of, run

# Only a small hash gives a document's fields in a fixed order.
OPTIONS = ("--hash-max-listpack-value", "4096", "--repl-diskless-sync-delay", "0", "--hz", "100")
DOCUMENTS = 400
WORDS = [
    a + b + c for a in ("ka", "lo", "mi", "su") for b in ("ran", "bel", "tor") for c in "aeios"
]
SCHEMA = "title TEXT WEIGHT 5 body TEXT n NUMERIC SORTABLE tags TAG place GEO"
SEARCHES = (
    *("*", "karana", "lobel*", "mitore|sutori", "karane -lobelo", '"karana karane"', "%karanu%"),
    *("@title:suranos", "@n:[20 (140]", "@tags:{red|blue}", "@place:[2 2 300 km]", "shrike"),
)
GROUPING = "FT.AGGREGATE books * LOAD 1 @tags GROUPBY 1 @tags REDUCE SUM 1 @n AS total"
MISTAKES = ("FT.SEARCH nothing a", "FT.SEARCH books (", "FT.ADD books doc:0 1 FIELDS n 1")
MISTAKES += ("FT.ADD books new 1 FIELDS n many", "FT.CREATE books SCHEMA a TEXT", "GET idx:books")


def addition(number: int, command="FT.ADD", edition=0):
    """Every tenth is so long that the module takes it apart on another thread.

    FT.ADD is logged and passed on before a thread does it. A snapshot that Redis begins in between
    lacks the document, so writes to Redis that race with the start of one use FT.SAFEADD."""
    rng = random.Random(f"{number} {edition}")
    title, body = (" ".join(rng.choices(WORDS, k=k)) for k in (3, 20 if number % 10 else 400))
    place = f"{rng.uniform(0, 5):.3f},{rng.uniform(0, 5):.3f}"
    fields = ("title", title, "body", body, "n", number, "place", place)
    tags = ("tags", rng.choice(("red", "green", "blue")))
    return command, "books", f"doc:{number}", 1, "REPLACE", "FIELDS", *fields, *tags


def fill(connection: Connection, count=DOCUMENTS):
    yield connection.call("FT.CREATE", "books", "SCHEMA", *SCHEMA.split())
    yield connection.call("FT.SYNADD", "books", "shrike", "mibela")
    yield from connection.pipeline(*map(addition, range(count)))
    yield from connection.pipeline(*(("FT.SUGADD", "hints", w, i + 1) for i, w in enumerate(WORDS)))


def search(connection: Connection, query: str):
    """A search by tags that the module interrupts can miss documents, on Redis too. So a reply
    counts once it has come twice running."""
    last = None
    for _ in range(20):
        reply = connection.call("FT.SEARCH", "books", query, "SORTBY", "n", "LIMIT", 0, 30)
        if reply == last:
            return reply
        last = reply
    raise Mismatch(f"The replies to {query} never settle")


def answers(connection: Connection):
    """All that does not depend on how far the module's garbage collector has got."""
    yield from (search(connection, query) for query in SEARCHES)
    yield connection.call(*GROUPING.split(), "SORTBY", 2, "@tags", "ASC")
    yield connection.call("FT.SUGGET", "hints", "kar", "FUZZY", "WITHSCORES")
    yield connection.call("FT.SYNDUMP", "books")
    # A cursor is filed under its index's name, which freeing an older index would have taken away.
    first = connection.call("FT.AGGREGATE", "books", "*", "LOAD", 1, "@n", "WITHCURSOR", "COUNT", 5)
    if first.kind == "-":
        raise Mismatch(f"There is no cursor: {first}")
    yield connection.call("FT.CURSOR", "READ", "books", first.value[1].value).value[0]


def compare(what: str, ours, theirs):
    for index, (one, other) in enumerate(zip(list(ours), list(theirs))):
        if one != other:
            raise Mismatch(f"{what}, reply {index}:\n{one!s:.600}\nis not\n{other!s:.600}")


class Bench:
    """Starts servers that have the module, and in the end checks how Shrike's exit."""

    def __init__(self, stack: contextlib.ExitStack, module: Path, shrike: Path, redis: Path):
        self.stack, self.module, self.shrike, self.redis = stack, module, shrike, redis
        self.servers = []

    def start(self, program: Path, *options: str, dump=None) -> tuple[Server, Connection]:
        options += ("--loadmodule", str(self.module.absolute()), "TIMEOUT", "60000")
        server = self.stack.enter_context(Server(program, *OPTIONS, *options))
        self.servers.append(server)
        if dump:
            shutil.copy(dump, dump_of(server))
        return server, self.connect(server)

    def connect(self, server: Server) -> Connection:
        connection = self.stack.enter_context(server.connect())
        wait_until_loaded(connection)
        return connection

    def filled(self, program: Path, *options: str, count=DOCUMENTS) -> tuple[Server, Connection]:
        server, connection = self.start(program, *options)
        list(fill(connection, count))
        return server, connection

    def stop(self):
        for server in reversed(self.servers):
            if server.program == self.shrike.absolute() and (status := server.stop()):
                raise Mismatch(f"Exit status {status}:\n{server.log()}")


def rewrite(connection: Connection, numbers: range, command="FT.ADD"):
    for number in numbers:
        run(connection, *addition(number, command, edition=1))
        run(connection, "FT.DEL", "books", f"doc:{number * 7 % DOCUMENTS}")
        run(connection, "FT.SUGADD", "hints", f"kar{number}", number + 1)


@contextlib.contextmanager
def writers(server: Server, command="FT.ADD"):
    """Several at once, so that the module's indexer takes and leaves the lock all the time."""
    has_ended, failures = threading.Event(), []

    def write(number: int):
        with Connection(server.port) as connection:
            while not has_ended.is_set():
                run(connection, *addition(number := number + 3, command))

    threads = [
        threading.Thread(target=lambda n=DOCUMENTS + i: failures.extend(problems_of(write, n)))
        for i in range(3)
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        has_ended.set()
        for thread in threads:
            thread.join()
    if failures:
        raise Mismatch(failures[0])


def finish_snapshot(connection: Connection):
    hold_snapshots(connection, False)
    wait_until(lambda: info(connection)["rdb_bgsave_in_progress"] == "0", "the snapshot ended")


def same_replies(bench: Bench):
    def play(connection: Connection):
        yield from fill(connection)
        for options in ("WITHSCORES", "HIGHLIGHT", "SUMMARIZE", "NOCONTENT INKEYS 1 doc:3"):
            yield connection.call("FT.SEARCH", "books", "karana", *options.split())
        yield from (connection.call(*mistake.split()) for mistake in MISTAKES)
        yield from connection.pipeline(
            ["MULTI"], addition(1), ["FT.GET", "books", "doc:1"], ["EXEC"]
        )
        yield connection.call("EVAL", "return redis.call('FT.SEARCH', 'books', '@n:[7 7]')", 0)
        yield from (connection.call("TYPE", key) for key in ("idx:books", "hints", "nm:books/n"))
        rewrite(connection, range(50))
        yield from answers(connection)
        for removal in (("FT.DROP", "books"), ("FLUSHALL",)):
            yield connection.call(*removal)
            yield connection.call("DBSIZE")
            yield from fill(connection, 20)
            yield from answers(connection)

    compare("Shrike and Redis", *(play(bench.start(p)[1]) for p in (bench.shrike, bench.redis)))


def held_snapshot(bench: Bench):
    server, connection = bench.filled(bench.shrike)
    rewrite(connection, range(30))
    before = list(answers(connection))
    hold_snapshots(connection, True)
    run(connection, "BGSAVE")
    with writers(server):
        rewrite(connection, range(30, 130))
    run(connection, "FLUSHDB")
    list(fill(connection, 20))
    finish_snapshot(connection)
    list(answers(connection))
    for program in (bench.shrike, bench.redis):
        compare(program.name, answers(bench.start(program, dump=dump_of(server))[1]), before)


def snapshots_amid_indexing(bench: Bench):
    server, connection = bench.filled(bench.shrike)
    old = ("FT.SEARCH", "books", f"karana @n:[0 ({DOCUMENTS}]", "SORTBY", "n")
    before = connection.call(*old)
    run(connection, "CONFIG", "SET", "rdb-key-save-delay", 50)
    with writers(server):
        for _ in range(3):
            run(connection, "BGSAVE")
            wait_until(lambda: info(connection)["rdb_bgsave_in_progress"] == "0", "it ended")
    readers = [bench.start(p, dump=dump_of(server))[1] for p in (bench.shrike, bench.redis)]
    compare("The two readers", *map(answers, readers))
    compare("The old documents", [readers[0].call(*old)], [before])


def restart(bench: Bench):
    patience = ("--busy-reply-threshold", "600000")  # or a slow indexer is not waited for
    server, connection = bench.filled(bench.shrike, "--appendonly", "yes", *patience)
    with writers(server):
        rewrite(connection, range(10))
        run(connection, "BGREWRITEAOF")
        rewrite(connection, range(10, 30))
    wait_until(lambda: info(connection)["aof_rewrite_in_progress"] == "0", "the rewrite ended")
    rewrite(connection, range(30, 60))
    before = list(answers(connection))
    server.process.kill()
    server.process.wait()
    compare("After a crash", answers(bench.connect(server)), before)


def full_sync(bench: Bench):
    """Shrike is between the two. Each replica has an older index of the same name."""
    primary, writer = bench.filled(bench.redis)
    middle, follower = bench.filled(bench.shrike, count=20)
    follow(follower, primary)
    catch_up(writer, follower)
    ends = [bench.filled(program, count=20)[1] for program in (bench.shrike, bench.redis)]
    with writers(primary, "FT.SAFEADD"):
        for end in ends:
            follow(end, middle)
        rewrite(writer, range(60), "FT.SAFEADD")
        catch_up(writer, follower, *ends)
    catch_up(writer, follower, *ends)
    for replica in (follower, *ends):
        compare("A replica and its primary", answers(replica), answers(writer))


def check_search(module: Path, shrike: Path, redis: Path):
    """Yields each check's name and its problems."""

    def attempt(check):
        with contextlib.ExitStack() as stack:
            bench = Bench(stack, module, shrike, redis)
            try:
                check(bench)
            finally:
                bench.stop()

    for check in (same_replies, held_snapshot, snapshots_amid_indexing, restart, full_sync):
        yield f"RediSearch: {check.__name__.replace('_', ' ')}", problems_of(attempt, check)
