"""MemPalace 3.11.0 on Chroma, with its optional keyword candidates and English stop words switched on."""

import os

from benchmarks.recall.systems import MODEL, RESULTS, as_text, chunks

MODEL_FILES = (
    "onnx/model.onnx",
    "config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.txt",
)


def start(folder):
    os.environ |= {"ANONYMIZED_TELEMETRY": "False", "MEMPALACE_CONFIG_DIR": str(folder)}
    from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2
    from mempalace import palace, searcher

    # Chroma fetches the model from its own bucket unless the files are already in place.
    ONNXMiniLM_L6_V2.DOWNLOAD_PATH = folder
    if not (model := folder / "onnx").exists():
        from huggingface_hub import hf_hub_download

        model.mkdir()
        for name in MODEL_FILES:
            (model / name.removeprefix("onnx/")).symlink_to(hf_hub_download(MODEL, name))

    def drawer(message):
        place = {"wing": "chat", "room": "general", "source_file": message["id"], "chunk_index": 0}
        return place | dict.fromkeys(("filed_at", "authored_at"), message["at"])

    class Store:
        def __init__(self, name):
            self.path = str(folder / name)

        def add(self, messages):
            collection = palace.get_collection(self.path)
            for chunk in chunks(messages, 256):
                ids, texts = [message["id"] for message in chunk], list(map(as_text, chunk))
                collection.upsert(ids=ids, documents=texts, metadatas=list(map(drawer, chunk)))

        def search(self, question):
            reply = searcher.search_memories(
                question["text"], self.path, n_results=RESULTS, candidate_strategy="union", lang="en"
            )
            return [result["text"] for result in reply["results"]]

    return Store
