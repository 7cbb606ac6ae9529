from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hitherto import OnnxEmbedder
from hitherto.models import optimised

DAMAGE = {
    "emptied": lambda whole: b"",
    "cut short": lambda whole: whole[:100_000],
    "a block of weights zeroed": lambda whole: whole[:2_000_000] + bytes(4096) + whole[2_004_096:],
}


def output(folder):
    ids = np.arange(1000, 1030)[None]
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    return optimised.session(OnnxEmbedder()._model.graph, folder).run(None, feed)[0].tobytes()


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_graph_is_not_used(tmp_path, damage):
    expected = output(None)
    assert output(tmp_path) == expected
    (kept,) = tmp_path.iterdir()
    kept.write_bytes(DAMAGE[damage](kept.read_bytes()))
    assert output(tmp_path) == expected
    assert not kept.exists()


def test_a_folder_that_cannot_be_made_does_no_harm(tmp_path):
    (tmp_path / "file").touch()
    assert output(tmp_path / "file" / "folder") == output(None)


def test_several_can_keep_a_graph_at_once(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(output, [tmp_path] * 3)) == {output(None)}
    assert {each.suffix for each in tmp_path.iterdir()} == {".ort"}
