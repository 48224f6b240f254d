"""`bisect`."""

import typer

commands = typer.Typer()
