"""What a scenario runs on: a server of its own, and processes that cannot outlive the run."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from resp import Connection

PROJECT = Path(__file__).absolute().parents[2]
TIMEOUT_SECONDS = 120

# Below the ports that the system hands out, so that no connection takes one during a restart,
# and above those of the Tcl tests.
PORTS = iter(random.sample(range(30000, 32768), 1000))


class Failure(Exception):
    pass


def free_port() -> int:
    for port in PORTS:
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise Failure("no port is free")


def wait_until(condition, what: str):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"waited {TIMEOUT_SECONDS} s for {what}")
        time.sleep(0.02)


class Process:
    """A program in a process group of its own, with its output in a file."""

    def __init__(self, command: list, folder: Path, environment: dict):
        self.name = Path(command[0]).name
        with tempfile.NamedTemporaryFile(dir=folder, suffix=".log", delete=False) as log:
            self.log_path = Path(log.name)
            self.child = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def output(self) -> str:
        return self.log_path.read_text(errors="replace")

    def has_ended(self) -> bool:
        return self.child.poll() is not None

    def wait_for(self, text: str):
        wait_until(lambda: text in self.output() or self.has_ended(), f"{text!r} from {self.name}")
        if text not in self.output():
            raise Failure(f"{self.name} ended before it said {text!r}")

    def finish(self):
        wait_until(self.has_ended, f"{self.name} to end")
        if self.child.returncode != 0:
            raise Failure(f"{self.name} ended with status {self.child.returncode}")

    def stop(self):
        self.child.terminate()
        self.finish()

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()


class Stage:
    def __init__(self, program: Path, libraries: Path):
        self.program = program.absolute()
        self.libraries = libraries.absolute()
        self.folder = Path(tempfile.mkdtemp())
        # It removes the folder and kills the processes, however this one ends.
        self.reaper = subprocess.Popen(
            [PROJECT / "tests/harness/reaper", self.folder], stdin=subprocess.PIPE, bufsize=0
        )
        self.processes = []
        self.server = None
        self.port = free_port()
        self.options = ["--port", str(self.port), "--bind", "127.0.0.1"]
        # Nothing else is inherited: a proxy or a broker's address would send a library elsewhere.
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "LANG": "C.UTF-8",
            "NODE_PATH": str(self.libraries / "node/node_modules"),
            "PYTHONPATH": str(PROJECT / "tests/clients/python"),
            "REDIS_URL": f"redis://127.0.0.1:{self.port}",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            self.reaper.stdin.write(b"drop -%d\n" % process.child.pid)
        self.reaper.communicate()

    def start(self, *command) -> Process:
        process = Process(list(command), self.folder, self.environment)
        self.processes.append(process)
        self.reaper.stdin.write(b"add -%d\n" % process.child.pid)
        return process

    def start_server(self):
        # Shrike runs with its defaults, and a peer is given the log that those include.
        is_shrike = subprocess.check_output([self.program, "--version"]).startswith(b"Shrike")
        persistence = [] if is_shrike else ["--appendonly", "yes"]
        self.server = self.start(self.program, *self.options, *persistence)
        self.server.wait_for("Ready to accept connections")

    def call(self, *arguments):
        with Connection(self.port) as connection:
            reply = connection.call(*arguments)
        if reply.kind == "-":
            raise Failure(f"{arguments[0]} got {reply}")
        return reply.plain()

    def info(self, section: str) -> dict:
        lines = self.call("INFO", section).decode().splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def outputs(self) -> str:
        """The end of what each process has printed."""
        tails = ((p.name, p.output().splitlines()[-40:]) for p in self.processes)
        return "\n".join("\n    ".join([f"  {name}:", *lines]) for name, lines in tails)
