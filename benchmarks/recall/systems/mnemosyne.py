"""Mnemosyne 3.15.1, with room in working memory for everything. Its Python must load SQLite extensions."""

import os

from benchmarks.recall.systems import MODEL, RESULTS, as_text, chunks, teach_fastembed_the_model


def start(folder):
    os.environ |= {
        "HERMES_HOME": str(folder),
        "MNEMOSYNE_DATA_DIR": str(folder),
        "MNEMOSYNE_FASTEMBED_CACHE_DIR": str(folder / "models"),
        "MNEMOSYNE_EMBEDDING_MODEL": MODEL,
        "MNEMOSYNE_LLM_ENABLED": "false",
        "MNEMOSYNE_WM_MAX_ITEMS": "1000000",
    }
    from mnemosyne.core.beam import BeamMemory

    teach_fastembed_the_model()

    class Store:
        def __init__(self, name):
            self.memory = BeamMemory(db_path=folder / f"{name}.db")

        def add(self, messages):
            for chunk in chunks(messages, 32):
                self.memory.remember_batch([{"content": as_text(m), "metadata": {"at": m["at"]}} for m in chunk])

        def search(self, question):
            return [result["content"] for result in self.memory.recall(question["text"], top_k=RESULTS)]

    return Store
