"""Runs the examples of a page of the manual.

In a `console` block, a command follows "$ " and goes on after "> ". The other lines are some of
what it prints, with "..." for the rest.
"""

import os
import re
import shlex
import signal
import subprocess
from contextlib import suppress

from support import BUILD, ROOT, TIMEOUT_S


def examples(text):
    """Each command, with the lines that are shown after it."""
    found = []
    for block in re.findall(r"```console\n(.*?)```", text, re.S):
        for line in block.splitlines():
            if line.startswith("$ "):
                found.append([line[2:], []])
            elif line.startswith("> "):
                found[-1][0] += "\n" + line[2:]
            else:
                found[-1][1].append(line)
    return found


def run(commands, directory):
    """Runs them in one shell, until one fails. Gives its status, and what each has printed."""
    (directory / "examples").symlink_to(ROOT / "examples")
    paths = [directory / f".printed{i}" for i in range(len(commands))]
    script = "".join(f"exec >{shlex.quote(str(path))} 2>&1\n{command}\n"
                     for path, command in zip(paths, commands))
    shell = subprocess.Popen(
        ["bash", "-ec", script], cwd=directory, stdin=subprocess.DEVNULL, start_new_session=True,
        env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}",
             "LC_ALL": "C.UTF-8", "PYTHONPATH": str(BUILD / "python3/dist-packages")})
    try:
        shell.wait(2 * TIMEOUT_S)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)  # With whatever it has left in the background.
    return shell.returncode, [path.read_text() for path in paths if path.exists()]


def words(line):
    """Those that are the same in every run: no numbers, units, addresses or directories."""
    line = re.sub(r"0x\w+|(?<![\w.])/[\w./-]*/|\b[\d.,]+ *([num]?s|[kMG]?B)?\b", " ", line)
    return [word.rstrip("s") for word in re.findall(r"[A-Za-z_]\w*", line)]


def is_printed(line, output):
    """Whether a line of the output has its words, in their order. It may have more columns."""
    return any(all(word in rest for word in words(line))
               for rest in map(iter, map(words, output.splitlines())))
