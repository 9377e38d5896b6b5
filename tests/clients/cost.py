"""Measures the server's CPU time for a BullMQ job, from its adding to its removal."""

from pathlib import Path
from statistics import median

from scenarios import start_node
from stage import Stage

JOBS = 10000
ROUNDS = 3


def cpu_seconds(stage: Stage) -> float:
    return sum(float(stage.info("cpu")[f"used_cpu_{mode}"]) for mode in ("user", "sys"))


def job_microseconds(program: Path, libraries: Path) -> float:
    with Stage(program, libraries) as stage:
        stage.start_server()
        before = cpu_seconds(stage)
        start_node(stage, "bullmq_load.js", str(JOBS)).finish()
        return (cpu_seconds(stage) - before) * 1e6 / JOBS


def print_costs(programs: list[Path], libraries: Path):
    # The servers take turns, so that a change in the machine's load befalls them all.
    rounds = [[job_microseconds(program, libraries) for program in programs] for _ in range(ROUNDS)]
    for program, costs in zip(programs, zip(*rounds)):
        print(f"{median(costs):6.1f} µs a job ({min(costs):.1f} to {max(costs):.1f})  {program}")
