"""The models that hitherto runs or calls: tokenizer, embedder and LLM."""
