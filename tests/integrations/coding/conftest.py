import io
import subprocess

import pytest

from hitherto.cli import main
from hitherto.integrations.coding import installation, repository


@pytest.fixture
def git(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return lambda *arguments: subprocess.run([*command, *arguments], check=True, capture_output=True, text=True).stdout


@pytest.fixture(autouse=True)
def _scratch_data_folder(tmp_path, monkeypatch):
    for module in (repository, installation):
        monkeypatch.setattr(module, "data_folder", lambda: tmp_path / "it's $data")


@pytest.fixture
def project(tmp_path, monkeypatch, git):
    """A repository as the current folder, with a name that a shell must not split."""
    folder = tmp_path / "my café"
    folder.mkdir()
    monkeypatch.chdir(folder)
    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    return folder


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs `hitherto` in this process, and returns what it printed. One that should fail returns its error."""

    def run(*arguments, given="", status=0):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(given.encode())))
        with pytest.raises(SystemExit) as ended:
            main(list(arguments))
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed.err if status else printed.out

    return run
