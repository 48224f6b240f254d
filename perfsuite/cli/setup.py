"""`demo` and `init`."""

from pathlib import Path
from typing import Annotated

import typer

from perfsuite.cli import options
from perfsuite.cli.dashboard import serve
from perfsuite.model.options import DeviceChoice

commands = typer.Typer()


@commands.command()
def demo(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="A new or empty folder. Default: a temporary one."),
    ] = None,
    device: options.Device = DeviceChoice.AUTO,
    dashboard: Annotated[bool, typer.Option(help="Open the dashboard at the end.")] = True,
) -> None:
    """Make a small kernel history, and run the whole product over it."""
    import shlex
    import tempfile

    from perfsuite.demo.tour import run_demo
    from perfsuite.report.output import say

    folder = (folder or Path(tempfile.mkdtemp(prefix="perfsuite-demo-"))).absolute()
    store = run_demo(folder, device)
    if dashboard:
        say()
        serve(store.root)
    else:
        say(f"\nTo browse it: perfsuite dashboard --store {shlex.quote(str(store.root))}")


@commands.command()
def init(as_json: options.Json = False) -> None:
    """Set this repository up for asv and CI. Overwrites nothing."""
    from perfsuite.git.repository import Repository
    from perfsuite.report.output import print_json, say
    from perfsuite.workflows import init as workflow

    result = workflow.init(Repository.containing(Path.cwd()).root)
    if as_json:
        print_json(vars(result))
        return
    for name in result.written:
        say(f"wrote {name}")
    for name in result.kept:
        say(f"kept  {name}")
    config = "" if result.asv_config == workflow.ASV_CONFIG else f" --config {result.asv_config}"
    if config:
        say(f"\n{workflow.ASV_CONFIG} belongs to another suite, so give asv{config}.")
    say(f"\nWith a kernel committed under kernels/, try: asv run{config} 'HEAD^!'")
    for line in result.to_do:
        say(line)
