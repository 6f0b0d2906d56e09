"""Writes the states in `format_2/`. It must be run with the last version that saved format 2."""

import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

COMMON = "--target disease --id case --ignore note --nominal ward --missing 999"
FLAGS = {
    "table": "--model table --group ward --with probability,interval,unfamiliar",
    "sensitivity": "--sensitivity 0.8 --positive yes --with probability",
    "max_error": "--model table --max-error 0.3",
    "adaptive": "--model adaptive --sensitivity 0.8 --max-error 0.4 --positive yes",
}
STOP = 160  # lines: the case on the last of them, and the four before it, await their labels


def patients():
    """Synthetic cases, each with its label four cases later."""
    rng, lines, labels = random.Random(0), ["case,ward,note,disease,marker\n"], []
    for i in range(100):
        marker = rng.choice([10.5, 20.5, 30.5, 999])
        lines.append(f"{i},{rng.choice('12')},café,,{marker}\n")
        labels.append("Yes" if rng.random() < (0.9 if marker == 30.5 else 0.1) else "No")
        lines += [f"{i - 4},,,{labels[max(i - 4, 0)]},\n"] * (i >= 4)
    return lines


def command(source, kind, stop):
    flags = f"{COMMON} {FLAGS[kind]} --state {kind}-{stop}.poss --output {kind}-{stop}.csv"
    return [sys.executable, "-m", "online_poss", "run", source, *flags.split()]


def run(kind, stop, text):
    Path("in.csv").write_text(text, "utf-8")
    subprocess.run(command("in.csv", kind, stop))


def kill_with_a_journal(kind, lines):
    output, case = Path(f"{kind}-killed_pipe.csv"), lines[STOP - 1].split(",")[0]
    with subprocess.Popen(command("-", kind, "killed_pipe"), stdin=subprocess.PIPE) as process:
        for part in (lines[:80], lines[80:STOP]):
            process.stdin.write("".join(part).encode())
            process.stdin.flush()
            time.sleep(3)
        while not (output.exists() and f"\n{int(case) + 1},{case}," in output.read_text()):
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    output.write_bytes(output.read_bytes()[:-30])  # as if the kill had come a moment sooner
    assert Path(f"{kind}-killed_pipe.poss.journal").stat().st_size


if __name__ == "__main__":
    lines = patients()
    for kind in FLAGS:
        run(kind, "unbroken", "".join(lines))
        run(kind, "mid_file", "".join([*lines[:STOP], "ragged\n", *lines[STOP + 1 :]]))
        run(kind, "cut_line", "".join(lines[:STOP])[:-2])
        kill_with_a_journal(kind, lines)
    for path in [*Path().glob("*.lock"), *Path().glob("*unbroken.poss"), Path("in.csv")]:
        path.unlink()
    shutil.copytree(".", Path(__file__).with_name("format_2"), dirs_exist_ok=True)
