import numpy as np

from hitherto import OnnxEmbedder
from hitherto.models import optimised


def test_a_kept_graph_gives_the_same_output_and_nothing_depends_on_it(tmp_path):
    graph, ids = OnnxEmbedder()._model.graph, np.arange(1000, 1030)[None]

    def output(folder):
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return optimised.session(graph, folder).run(None, feed)[0].tobytes()

    expected = output(None)
    assert output(tmp_path) == expected
    (kept,) = tmp_path.iterdir()
    assert output(kept / "not a folder") == expected
    kept.write_bytes(kept.read_bytes()[:100_000])
    assert output(tmp_path) == expected
    assert not kept.exists()
