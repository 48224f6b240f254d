"""`nightly`."""

import typer

commands = typer.Typer()
