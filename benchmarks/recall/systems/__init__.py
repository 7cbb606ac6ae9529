"""One adapter for each system. `start(folder)` returns a class of stores with `add` and `search`.

None of them calls an LLM, and all use all-MiniLM-L6-v2.
"""

MODEL = "Xenova/all-MiniLM-L6-v2"
RESULTS = 150


def as_text(message):
    return f"{message['speaker']}: {message['text']}" if message["speaker"] else message["text"]


def chunks(messages, size):
    return (messages[start : start + size] for start in range(0, len(messages), size))


def teach_fastembed_the_model():
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(
        MODEL, pooling=PoolingType.MEAN, normalization=True, sources=ModelSource(hf=MODEL), dim=384
    )
