"""Writes the states in `format_1/`. It must be run with the last version that saved format 1."""

import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

FLAGS = "--target disease --id case --model table --ignore note --nominal ward"


def patients():
    """Synthetic cases, each with its label three rows later."""
    rng, lines = random.Random(0), ["case,ward,marker,note,disease\n"]
    for i in range(20):
        lines.append(f"{i},{rng.choice('12')},{rng.choice(['0.5', '1.5'])},café,\n")
        lines += [f"{i - 3},,,,{rng.choice(['Yes', 'No'])}\n"] * (i >= 3)
    return lines


def command(source, name):
    files = ["--state", f"{name}.poss", "--output", f"{name}.csv"]
    return [sys.executable, "-m", "online_poss", "run", source, *FLAGS.split(), *files]


def run(name, text):
    Path("in.csv").write_text(text, "cp1252")
    subprocess.run(command("in.csv", name))


def kill_with_a_journal(lines):
    output = Path("journal.csv")
    with subprocess.Popen(command("-", "journal"), stdin=subprocess.PIPE) as process:
        process.stdin.write("".join(lines[:21]).encode("cp1252"))
        process.stdin.flush()
        while not (output.exists() and "\n12,11," in output.read_text()):
            time.sleep(0.05)
        process.kill()
    output.write_bytes(output.read_bytes()[:-30])  # as if the kill had come a moment sooner


if __name__ == "__main__":
    lines = patients()
    run("mid_file", "".join([*lines[:20], "ragged\n", *lines[21:]]))
    run("loose_end", "".join(lines[:20]).rstrip("\n"))
    kill_with_a_journal(lines)
    run("unbroken", "".join(lines))
    for path in [*Path().glob("*.lock"), Path("unbroken.poss"), Path("in.csv")]:
        path.unlink()
    shutil.copytree(".", Path(__file__).with_name("format_1"), dirs_exist_ok=True)
