"""The commands `init`, `demo` and `doctor`."""

import shlex
import sys
from pathlib import Path

import click

from evalsite.api import functions
from evalsite.cli import options
from evalsite.cli.commands.run import finish
from evalsite.cli.output.terminal import command_for, say
from evalsite.util.board_files import CONFIG_NAME


@click.command()
@click.argument("folder", metavar="[DIR]", type=options.PATH, default=".")
@options.flag(
    "--github-actions",
    "Also write a workflow that publishes from public.db. An existing board gets only that.",
)
@options.flag(
    "--slurm", "Also write a script that runs shards on Slurm. An existing board gets only that."
)
@click.pass_obj
def init(directory: Path, folder: Path, github_actions: bool, slurm: bool) -> None:
    """Start a board, with a commented evalsite.toml."""
    from evalsite.setup.scaffold import slurm_script_for, start_board, write_slurm_script
    from evalsite.setup.workflow import workflow_for
    from evalsite.util.files import write_whole

    folder = directory / folder
    workflow = workflow_for(folder) if github_actions else None
    script = slurm_script_for(folder) if slurm else None
    if workflow and (folder / CONFIG_NAME).exists():
        next_steps = f"{command_for(folder, 'export --public')}, then commit public.db and push"
    elif script and (folder / CONFIG_NAME).exists():
        submit = shlex.quote(str(script.absolute()))
        next_steps = f"{command_for(folder, 'prepare')}, then {submit} submit 4"
    else:
        click.echo(f"Wrote {start_board(folder)}. List your models in it.")
        next_steps = f"{command_for(folder, 'doctor')}, then {command_for(folder, 'run')}"
    if script:
        write_slurm_script(script)
        click.echo(f"Wrote {script}. Put your cluster's options for sbatch at its top.")
    if workflow:
        write_whole(workflow.path, workflow.text.encode())
        click.echo(f"Wrote {workflow.path}.")
        if workflow.wheel_command:
            click.echo("It installs evalsite from a wheel. Make that, and commit it:")
            click.echo(f"  {workflow.wheel_command}")
    click.echo(f"Next: {next_steps}")


@click.command()
@click.argument("folder", metavar="[DIR]", type=options.PATH, default="evalsite-demo")
@click.pass_obj
def demo(directory: Path, folder: Path) -> None:
    """Make a whole board from two small local models.

    It needs no key or GPU, and downloads about 1 GB of weights. DIR is evalsite-demo by default.
    """
    from evalsite.setup.scaffold import runnable_here, start_demo

    folder = directory / folder
    start_demo(folder)
    finish(functions.run(benchmarks=runnable_here(folder), directory=folder))
    built = functions.build(directory=folder)
    click.echo(f"Built {built.folder}. To open it: {command_for(folder, 'serve')}")


@click.command()
@click.pass_obj
def doctor(directory: Path) -> None:
    """Show what is set up, what is missing, and how to fix it.

    It sends no chat request. The exit status is 1 if this board lacks something that it needs.
    """
    from evalsite.setup.doctor import examine

    is_sound = True
    for finding in examine(directory):
        say(f"{finding.state:<8} {finding.subject}: {finding.detail}")
        is_sound &= finding.state != "missing"
    sys.exit(0 if is_sound else 1)
