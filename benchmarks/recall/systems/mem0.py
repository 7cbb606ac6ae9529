"""Mem0 2.2.1 on pgvector, which gives it a keyword signal. Search is exact, and nothing is inferred."""

import os

from benchmarks.recall.systems import MODEL, RESULTS, as_text, teach_fastembed_the_model


def start(folder):
    os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder)}
    from mem0 import Memory

    teach_fastembed_the_model()

    class Store:
        def __init__(self, name):
            table = {"collection_name": name, "embedding_model_dims": 384, "hnsw": False}
            table["connection_string"] = os.environ["PEER_POSTGRES_URL"]
            # It will not start without an LLM client. This one is never called.
            unused = {"api_key": "none", "openai_base_url": "http://llm.invalid"}
            self.memory = Memory.from_config(
                {
                    "llm": {"provider": "openai", "config": unused},
                    "embedder": {"provider": "fastembed", "config": {"model": MODEL, "embedding_dims": 384}},
                    "vector_store": {"provider": "pgvector", "config": table},
                }
            )

        def add(self, messages):
            for message in messages:
                when = {"created_at": message["at"]}
                self.memory.add(as_text(message), user_id="reader", infer=False, metadata=when)

        def search(self, question):
            reader = {"user_id": "reader"}
            reply = self.memory.search(question["text"], top_k=RESULTS, threshold=0.0, filters=reader)
            return [result["memory"] for result in reply["results"]]

    return Store
