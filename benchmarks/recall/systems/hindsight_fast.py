"""Hindsight without its cross-encoder."""

from benchmarks.recall.systems import hindsight


def start(folder):
    return hindsight.start(folder, rerank=False)
