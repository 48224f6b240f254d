"""The commands that move results into and out of the store."""

import typer

commands = typer.Typer()
