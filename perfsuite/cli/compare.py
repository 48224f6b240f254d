"""`compare`."""

import typer

commands = typer.Typer()
