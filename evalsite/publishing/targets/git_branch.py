"""Publishing to a git branch, as for GitHub Pages.

Only git's plumbing is used, with a temporary index, so no work tree or local branch is touched.
"""

import io
import os
import re
import shutil
import subprocess
from collections.abc import Collection, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.publishing.targets.target import NOTHING_IS_LOST, Delivery, Target

_FILES_AT_ONCE = 200
_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+@")
_FALLBACK_AUTHOR = ("-c", "user.name=evalsite", "-c", "user.email=evalsite@localhost")
# With no one to type a password, git and ssh must fail instead of waiting for one.
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS": "false",
    "SSH_ASKPASS_REQUIRE": "force",
}


class GitBranch(Target):
    forgets = False

    def __init__(self, root: Path, scratch: Path, remote: str, branch: str) -> None:
        """Fetch the branch, so that an unusable target fails before a release is frozen."""
        if not shutil.which("git"):
            raise EvalsiteError("publishing needs git. Install it, as with `apt install git`.")
        self._root = root
        self._remote = remote
        self._ref = f"refs/heads/{branch}"
        self.name = f"the branch {branch} of {_CREDENTIALS.sub('', remote)}"
        self._environment = ({} if os.isatty(0) else _UNATTENDED) | {
            name: value
            for name, value in os.environ.items()
            if name not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
        }
        if self._try("check-ref-format", self._ref).returncode:
            raise EvalsiteError(f"{branch!r} cannot be a git branch. Use one such as gh-pages.")
        self._environment["GIT_DIR"] = self._repository(scratch)
        self._parent = self._fetch()
        listing = ("ls-tree", "-r", "-z", "--full-tree", "--name-only", self._parent or "")
        self.files = set(self._git(*listing).split("\0")[:-1] if self._parent else ())

    def read(self, path: str) -> bytes:
        return self._output("cat-file", "blob", f"{self._parent}:{path}")

    def read_each(self, paths: Collection[str]) -> Iterator[tuple[str, bytes]]:
        listed = list(paths)
        for start in range(0, len(listed), _FILES_AT_ONCE):
            batch = listed[start : start + _FILES_AT_ONCE]
            names = "".join(f"{self._parent}:{path}\n" for path in batch)
            blobs = io.BytesIO(self._output("cat-file", "--batch=%(objectsize)", given=names))
            for path in batch:
                yield path, blobs.read(int(blobs.readline()) + 1)[:-1]

    def upload(self, delivery: Delivery) -> bool:
        """Commit the site over the branch's other files, and push."""
        tree = self._tree(delivery)
        if self._parent and tree == self._git("rev-parse", f"{self._parent}^{{tree}}"):
            return False
        has_author = self._try("var", "GIT_COMMITTER_IDENT").returncode == 0
        commit = self._git(
            *(() if has_author else _FALLBACK_AUTHOR),
            *("commit-tree", tree, "-m", delivery.message),
            *(("-p", self._parent) if self._parent else ()),
        )
        options = ("--quiet", "--no-follow-tags", "--no-recurse-submodules")
        pushed = self._try("push", *options, "--", self._remote, f"{commit}:{self._ref}")
        if pushed.returncode:
            raise CheckFailed(
                f"git could not push to {self.name}: {_said(pushed)}\n{NOTHING_IS_LOST}"
            )
        return True

    def _tree(self, delivery: Delivery) -> str:
        # Without filters, so that no setting of git's changes a byte.
        sources = "".join(f"{_quoted(file)}\n" for file in delivery.files.values())
        blobs = self._git("hash-object", "-w", "--no-filters", "--stdin-paths", given=sources)
        added = zip(blobs.split(), delivery.files, strict=True)
        nothing = "0" * len(blobs.split()[0])
        entries = [f"0 {nothing}\t{path}\0" for path in delivery.removals]
        entries += [f"100644 {blob}\t{path}\0" for blob, path in added]
        with TemporaryDirectory() as folder:
            index = f"{folder}/index"
            self._git("read-tree", self._parent or "--empty", index=index)
            self._git("update-index", "-z", "--index-info", given="".join(entries), index=index)
            return self._git("write-tree", index=index)

    def _repository(self, scratch: Path) -> str:
        # A named remote is reached from the user's repository, whose settings may hold the login.
        if os.fsencode(self._remote) in self._try("remote").stdout.split():
            return self._git("rev-parse", "--absolute-git-dir")
        if ":" not in self._remote and not (self._root / self._remote).exists():
            raise EvalsiteError(
                f"there is no git remote or repository {self._remote!r}. Add one with `git remote "
                "add origin URL`, or give its address in --remote or under [publish]."
            )
        if not scratch.exists():
            with TemporaryDirectory(dir=scratch.parent) as folder:
                self._git("init", "--quiet", "--bare", f"{folder}/git")
                Path(folder, "git").rename(scratch)
        return str(scratch.absolute())

    def _fetch(self) -> str | None:
        listed = self._try("ls-remote", "--", self._remote, self._ref)
        if listed.returncode:
            raise CheckFailed(
                f"git cannot reach {self.name}: {_said(listed)}\nCheck the address and your login."
            )
        tips = dict(line.split()[::-1] for line in os.fsdecode(listed.stdout).splitlines())
        if self._ref in tips:
            options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
            self._git("fetch", *options, "--", self._remote, self._ref)
        return tips.get(self._ref)

    def _git(self, *arguments: str, given: str = "", index: str = "") -> str:
        return os.fsdecode(self._output(*arguments, given=given, index=index)).removesuffix("\n")

    def _output(self, *arguments: str, given: str = "", index: str = "") -> bytes:
        done = self._try(*arguments, given=given, index=index)
        if done.returncode:
            raise CheckFailed(f"git failed while publishing to {self.name}: {_said(done)}")
        return done.stdout

    def _try(
        self, *arguments: str, given: str = "", index: str = ""
    ) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            ["git", *arguments],
            cwd=self._root,
            env=self._environment | ({"GIT_INDEX_FILE": index} if index else {}),
            input=os.fsencode(given),
            capture_output=True,
        )


def _quoted(file: Path) -> str:
    escaped = re.sub(r'["\\\n]', lambda match: f"\\{ord(match[0]):03o}", str(file.absolute()))
    return f'"{escaped}"'


def _said(done: subprocess.CompletedProcess[bytes]) -> str:
    said = done.stderr.decode(errors="replace")
    lines = [line for line in said.splitlines() if line and not line.startswith("hint:")]
    return _CREDENTIALS.sub("", " ".join(lines[:3]))
