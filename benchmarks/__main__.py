"""Prints the tables of docs/benchmarks.md: `python -m benchmarks [--quick] [TOPIC ...]`."""

import argparse
from importlib import import_module

from benchmarks.harness import Row

SPEED = ("metrics", "diagnosis", "crosses", "model", "commands")
ON_REQUEST = ("quality", "scale")  # these take long, and print tables of their own


def line(row: Row) -> str:
    peer = "" if row.peer_seconds is None else f"{row.peer}, {row.peer_seconds:.3g} s"
    ratio = "" if row.peer_seconds is None else f"{row.peer_seconds / row.seconds:.3g}x"
    return f"| {row.job} | {row.case} | {row.seconds:.3g} s | {peer} | {ratio} | {row.note} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"any of {', '.join(SPEED + ON_REQUEST)}")
    parser.add_argument("--quick", action="store_true", help="small inputs only")
    options = parser.parse_args()
    for topic in options.topics or SPEED:
        module = import_module(f"benchmarks.{topic}")
        print(f"\n### {topic.capitalize()}\n")
        if topic in ON_REQUEST:
            lines = module.table(options.quick)
        else:
            print("| Job | Case | taac | Peer | Speed-up | Note |\n|---|---|---|---|---|---|")
            lines = map(line, module.measure(options.quick))
        for text in lines:
            print(text, flush=True)


if __name__ == "__main__":
    main()
