"""The models that hitherto runs or calls: tokenizer, embedder and LLM."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
