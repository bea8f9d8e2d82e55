"""The ``groundswell`` command: parsing, exit codes and errors.

Each command's module has its help as its docstring, ``add_arguments(parser)`` and
``run(arguments)``. It imports the numerical stack only inside ``run``.
"""

import _thread
import argparse
import atexit
import gc
import io
import os
import shlex
import sys
import threading
import warnings
from argparse import RawDescriptionHelpFormatter as Raw
from collections.abc import Sequence
from importlib import import_module

from groundswell.cli.common import check_output
from groundswell.errors import GroundswellError, InferenceError, explain
from groundswell.reproduction import Script
from groundswell.version import __version__

COMMANDS = ("demo", "inspect", "cohorts", "batch", "polls", "backtest", "report")

EXAMPLES = """\
examples:
  groundswell demo --out demo
  groundswell inspect gss7224.dta cappun
  groundswell cohorts gss7224.dta cappun --out cappun
  groundswell polls polls.csv ALP LNP GRN --results elections.csv --out polls

exit codes:
  0 done, 1 a file could not be read or written or memory ran out, 2 bad input,
  3 the fit failed its checks, 4 part of a batch or some groups failed, 130 interrupted
"""


def build_parser() -> argparse.ArgumentParser:
    """The parser for every command."""
    parser = argparse.ArgumentParser(
        prog="groundswell",
        description="How public opinion is really moving, in repeated surveys and in polls.",
        epilog=EXAMPLES,
        formatter_class=Raw,
    )
    parser.add_argument("--version", action="version", version=f"groundswell {__version__}")
    commands = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )
    for name in COMMANDS:
        module = import_module(f"groundswell.cli.{name}")
        summary, _, examples = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(
            name, help=summary, description=summary, epilog=examples, formatter_class=Raw
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _repeat_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python discards a Ctrl-C that lands in a finaliser, of which HDF5 and figures have many."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(0.02, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


def _plain_warning(message: object, *_: object, **__: object) -> str:
    """A warning without the line of our source that Python would show."""
    return f"groundswell: warning: {message}\n"


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if argv is None:
        # Loading libraries, and leaving, would otherwise spend a tenth of a run seeking garbage.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        warnings.formatwarning = _plain_warning
    hook, sys.unraisablehook = sys.unraisablehook, _repeat_interrupt
    try:
        arguments = build_parser().parse_args(argv)
        arguments.command_line = shlex.join(
            ["groundswell", *(sys.argv[1:] if argv is None else argv)]
        )
        arguments.script = Script()
        check_output(arguments)
        code = arguments.run(arguments)
        sys.stdout.flush()
        return int(code or 0)
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Keep the final flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        print("groundswell: interrupted", file=sys.stderr)
        return 130
    except (GroundswellError, OSError, MemoryError) as error:
        print(f"groundswell: {explain(error)}", file=sys.stderr)
        if isinstance(error, GroundswellError):
            return 3 if isinstance(error, InferenceError) else 2
        return 1
    finally:
        sys.unraisablehook = hook
