import json

import pytest

from hitherto.cli import main
from tests.recall.embedders import Hashed
from tests.support.scripted import assistant, user


@pytest.fixture
def hitherto(capsys, store):
    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as exit_:
            main([*map(str, arguments), "--store", store])
        assert exit_.value.code == code
        return capsys.readouterr()

    return run


def test_recall_filters_explains_and_opens_a_hit(hitherto, thread):
    thread.add([user("The [red]backup[/red] key is in the safe.", metadata={"n": 1}), assistant("Which backup?")])
    (hit,) = json.loads(hitherto("recall", "backup", "--metadata", "n=1", "--json").out)
    assert "[red]backup[/red]" in hitherto("recall", "backup key", "--limit", 1).out
    assert "words +" in hitherto("recall", "backup", "--why").out
    assert "Which backup?" in hitherto("episode", hit["entry_id"]).out
    assert "KEY=VALUE" in hitherto("recall", "backup", "--metadata", "n", code=1).err
    assert "no thread" in hitherto("recall", "backup", "--thread", "mian", code=1).err


def test_recall_warns_of_another_embedder_until_reindex_is_run(hitherto, open_memory):
    open_memory(embedder=Hashed()).remember("We adopted a kitten.")
    assert "hitherto reindex" in hitherto("recall", "kitten").err
    assert json.loads(hitherto("reindex", "--all-spaces", "--json").out) == {"embedded": 1}
    printed = hitherto("recall", "cat")
    assert ("kitten" in printed.out, printed.err) == (True, "")
