"""Hindsight 1.1.0 in this process, storing messages verbatim, with its default cross-encoder."""

import asyncio
import atexit
import os
from datetime import datetime
from itertools import groupby

from benchmarks.recall.systems import MODEL, as_text


def start(folder, *, rerank=True):
    os.environ |= {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "HINDSIGHT_API_DATABASE_URL": os.environ["PEER_POSTGRES_URL"],
        "HINDSIGHT_API_LLM_PROVIDER": "none",
        "HINDSIGHT_API_OTEL_TRACES_ENABLED": "false",
        "HINDSIGHT_API_EMBEDDINGS_PROVIDER": "onnx",
        "HINDSIGHT_API_EMBEDDINGS_ONNX_MODEL_ID": MODEL,
        "HINDSIGHT_API_EMBEDDINGS_ONNX_PASSAGE_PREFIX": "",
        "HINDSIGHT_API_EMBEDDINGS_ONNX_QUERY_PREFIX": "",
        "HINDSIGHT_API_ENABLE_RERANKING": str(rerank).lower(),
        "HINDSIGHT_API_RERANKER_LOCAL_MODEL": "cross-encoder/ms-marco-MiniLM-L6-v2",
        "HINDSIGHT_API_RERANKER_LOCAL_BUCKET_BATCHING": "true",
    }
    from hindsight_api import MemoryEngine, RequestContext
    from hindsight_api.engine.memory_engine import Budget
    from hindsight_api.engine.task_backend import SyncTaskBackend

    runner = asyncio.Runner()
    engine = MemoryEngine(task_backend=SyncTaskBackend())
    runner.run(engine.initialize())
    atexit.register(lambda: runner.run(engine.close()))

    class Store:
        def __init__(self, name):
            self.bank = f"{folder.resolve().name}-{name}"

        def add(self, messages):
            for _, session in groupby(messages, key=lambda message: message["session"]):
                dated = [{"content": as_text(m), "event_date": datetime.fromisoformat(m["at"])} for m in session]
                runner.run(engine.retain_batch_async(self.bank, dated, request_context=RequestContext()))

        def search(self, question):
            asked = datetime.fromisoformat(question["asked_at"])
            options = {"budget": Budget.MID, "max_tokens": 4096, "request_context": RequestContext()}
            reply = runner.run(engine.recall_async(self.bank, question["text"], question_date=asked, **options))
            return [result.text for result in reply.results]

    return Store
