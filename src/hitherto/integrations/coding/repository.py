"""Which repository a folder belongs to, and where its memory lives by default."""

import hashlib
import os
import shutil
import subprocess
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Self

from hitherto import files
from hitherto.errors import Conflict
from hitherto.integrations.coding.settings import Location

_EXCLUDED_BY_US = "# hitherto install"


def data_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("hitherto", appauthor=False)


def default_store() -> Path:
    return data_folder() / "coding.db"


def _git(folder: Path, *arguments: str) -> str | None:
    """What the command prints, or None if it fails, as it does outside a repository."""
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=False)
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def recorded(folder: Path) -> dict[str, str]:
    """The fields of the `Location` that an install noted for the repository around a folder, if one did."""
    names = "|".join(field.name for field in fields(Location))
    listed = _git(folder, "config", "--local", "--null", "--get-regexp", rf"^hitherto\.({names})$") or ""
    pairs = (line.removeprefix("hitherto.").partition("\n") for line in listed.split("\0") if line)
    return {key: value for key, _, value in pairs}


@dataclass(frozen=True)
class Repository:
    checkout: Path
    """The top of the current worktree, or the folder itself outside git."""
    main: Path
    """The main checkout, whose local settings Claude Code also reads in the other worktrees."""
    git_folder: Path | None
    """The git folder that all worktrees share."""

    @classmethod
    def around(cls, folder: Path) -> Self:
        top = _git(folder, "rev-parse", "--show-toplevel")
        shared = _git(folder, "rev-parse", "--git-common-dir")
        if not top or not shared:
            return cls(folder.resolve(), folder.resolve(), None)
        git_folder = (folder / shared).resolve()
        # A bare repository and a submodule keep that folder away from any checkout.
        return cls(Path(top), git_folder.parent if git_folder.name == ".git" else Path(top), git_folder)

    @property
    def space(self) -> str:
        """The same in every worktree, and different for two repositories of one name."""
        home = self.git_folder if self.git_folder and self.git_folder.name != ".git" else self.main
        name = "".join(letter if letter.isalnum() else "-" for letter in home.name)[:60].strip("-")
        return f"{name or 'project'}-{hashlib.sha256(os.fsencode(home)).hexdigest()[:8]}"

    def checkouts(self) -> list[Path]:
        lines = (_git(self.checkout, "worktree", "list", "--porcelain") or "").split("\n")
        listed = [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]
        return list(dict.fromkeys([self.checkout, self.main, *listed]))

    def names_of(self, file: str) -> list[str]:
        """The names under which a file of this checkout is known in any worktree, even one that has been removed."""
        if not Path(file).is_relative_to(self.checkout):
            return [file]
        inside = Path(file).relative_to(self.checkout)
        # A bare name such as README.md would stand for the one in every folder.
        return [str(inside)] if len(inside.parts) > 1 else [str(each / inside) for each in self.checkouts()]

    def tracks(self, file: Path) -> bool:
        return bool(_git(file.parent, "ls-files", "--", file.name))

    def record(self, location: Location | None) -> None:
        """Note where the memory is in this clone's git config, which its worktrees share and a commit never holds."""
        if not self.git_folder:
            return
        _git(self.checkout, "config", "--local", "--remove-section", "hitherto")
        for key, value in asdict(location).items() if location else ():
            if value and _git(self.checkout, "config", "--local", "--", f"hitherto.{key}", value) is None:
                raise Conflict(f"git could not write {self.git_folder / 'config'}: is it locked or read-only?")

    def exclude(self, patterns: list[str]) -> None:
        """Put these patterns in .git/info/exclude, replacing those that an earlier call put there."""
        if not self.git_folder:
            return
        file = self.git_folder / "info" / "exclude"
        text = files.read(file)
        lines = text.splitlines(keepends=True)
        marks = {number for number, line in enumerate(lines) if line.strip() == _EXCLUDED_BY_US}
        kept = "".join(line for number, line in enumerate(lines) if not {number, number - 1} & marks)
        changed = "".join(f"{_EXCLUDED_BY_US}\n{pattern}\n" for pattern in patterns) + kept
        if changed != text:
            files.write(file, changed)
