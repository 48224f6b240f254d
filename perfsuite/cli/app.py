"""The `perfsuite` command: its subcommands, and errors turned into messages and exit codes."""

import sys
from typing import Annotated

import typer

from perfsuite import __version__
from perfsuite.cli import history
from perfsuite.errors import Exit, PerfsuiteError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(history.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"perfsuite {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Verify and time HIP kernels across commits."""


def main() -> None:
    try:
        app(prog_name="perfsuite")
    except PerfsuiteError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        # A full disk or a missing permission must not read as a gate's verdict.
        print(f"error: {error}", file=sys.stderr)
        sys.exit(Exit.NO_ANSWER)
