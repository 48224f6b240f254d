"""`inspect`."""

import typer

commands = typer.Typer()
