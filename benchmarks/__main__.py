"""Run all benchmarks, or the named ones: python -m benchmarks --data DIR [NAME ...]"""

import argparse
import importlib
import pkgutil
from pathlib import Path

import benchmarks


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    names = [name for name in names if not name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    if not arguments.data.is_dir():
        parser.error(f"no such folder: {arguments.data}")
    for name in arguments.names or names:
        print(f"\n## {name}", flush=True)
        importlib.import_module(f"benchmarks.{name}").run(arguments.data)


if __name__ == "__main__":
    main()
