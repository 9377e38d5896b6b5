"""PING and ECHO, and names that are not commands."""

from generators import command


@command("PING", weight=0.3)
def ping(draw):
    return [draw.value()] if draw.chance(0.5) else []


@command("ECHO", weight=0.3)
def echo(draw):
    return [draw.value()]


# The error quotes the start of the arguments, within a budget and with line breaks blanked.
@command("NOSUCH", "GETT", "GE", "OBJECT|NOSUCH", "NO\0SUCH", "N" * 150, weight=0.1)
def unknown_command(draw):
    return draw.several(lambda: draw.among(draw.junk(), draw.value()), 8)[1:]


@command("OBJECT", "CONFIG", "CLIENT", weight=0.1)
def unknown_subcommand(draw):
    return draw.several(draw.junk, 3)
