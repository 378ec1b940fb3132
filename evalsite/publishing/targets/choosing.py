"""Choosing the target that [publish] and the command line describe."""

from evalsite.config.board import Config
from evalsite.errors import EvalsiteError
from evalsite.publishing.build.record import scratch_folder
from evalsite.publishing.targets.command import Command
from evalsite.publishing.targets.directory import Directory, checked_folder
from evalsite.publishing.targets.git_branch import GitBranch
from evalsite.publishing.targets.target import Target


def open_target(
    config: Config, remote: str | None = None, branch: str | None = None, offline: bool = False
) -> Target:
    """Open the publish target, with the command line's overrides. Raises if it is unusable."""
    settings, scratch = config.publish, scratch_folder(config)
    if settings.target != "git" and (remote or branch):
        raise EvalsiteError(
            f'--remote and --branch are for git, but [publish] has target = "{settings.target}". '
            "Leave them out, or change the target."
        )
    if offline and settings.target != "command":
        raise EvalsiteError(
            f'--offline is for a command, but [publish] has target = "{settings.target}". '
            "Leave it out."
        )
    if settings.path:
        return Directory(checked_folder(config, settings.path))
    if settings.command:
        return Command(config.root, settings.command, scratch, None if offline else config.site.url)
    return GitBranch(
        config.root, scratch / "git", remote or settings.remote, branch or settings.branch
    )
