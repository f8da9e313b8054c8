"""The `taac` command: one call, its result printed, and an exit status."""

import errno
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import taac2026
from taac2026.cli.commands import COMMANDS
from taac2026.cli.parser import make_parser
from taac2026.errors import InputError, JobError, Stopped
from taac2026.report.plain_text import printable

DONE, FAILED, BAD_INPUT, OVER_BUDGET = 0, 1, 2, 3
TIMED_COMMANDS = ("run", "predict", "latency")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = vars(make_parser().parse_args(arguments or ["--help"]))
    speaks = os.environ.get("RANK", "0") == "0"  # under torchrun, one process speaks for all
    _show_progress(speaks and not options.pop("quiet", False))
    options.pop("quiet", None)
    previous = signal.signal(signal.SIGTERM, _stop)
    try:
        return _execute(options, speaks)
    except InputError as error:
        return _fail(error, BAD_INPUT)
    except JobError as error:
        return _fail(error, FAILED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return DONE
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error):
            return _fail(
                "The disk is full. What was saved before is intact: free some space and run "
                "again, with --resume for a training job.",
                FAILED,
            )
        return _fail(error, BAD_INPUT if error.filename else FAILED)
    except MemoryError:
        return _fail(
            "Out of memory. Lower --batch-size or --max-seq-len, or use fewer rows.", FAILED
        )
    except KeyboardInterrupt as stop:
        number = stop.signal_number if isinstance(stop, Stopped) else signal.SIGINT
        return _fail(str(stop) or "Stopped.", 128 + number)
    finally:
        signal.signal(signal.SIGTERM, previous)


def eda_main() -> int:
    return main(["eda", *sys.argv[1:]])


def _execute(options: dict[str, Any], speaks: bool) -> int:
    name, as_json = options.pop("command"), options.pop("json", False)
    for module in options.pop("plugin", ()):
        _import_plugin(module)
    report = getattr(taac2026, COMMANDS[name].function)(*options.pop("inputs", ()), **options)
    if speaks and as_json:
        print(report.to_json())
    elif speaks:
        from taac2026.report.terminal import print_summary

        print_summary(report, _page(name, options), name)
    over = name in TIMED_COMMANDS and report.get("latency", {}).get("over_budget")
    return OVER_BUDGET if over else DONE


def _page(name: str, options: dict[str, Any]) -> Path | None:
    """The page that this command wrote, if it wrote one."""
    folder = options.get("out") or options.get("run") or options.get("target")
    page = Path(folder or "", "report.html")
    return page if folder and name not in ("predict", "simulate") and page.is_file() else None


def _import_plugin(module: str) -> None:
    sys.path.insert(0, str(Path.cwd()))
    try:
        import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"--plugin {module}: {error}. Name a module, without .py.") from None


def _show_progress(shown: bool) -> None:
    logger = logging.getLogger("taac")
    logger.handlers[:] = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.INFO if shown else logging.WARNING)


def _stop(number: int, _: object) -> None:
    """SIGTERM unwinds like Ctrl-C, so that half-written files are removed."""
    raise Stopped(number, "Stopped.")


def _fail(message: object, status: int) -> int:
    print(f"taac: {printable(str(message))}", file=sys.stderr)
    return status
