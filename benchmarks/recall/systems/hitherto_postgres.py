"""hitherto on PostgreSQL."""

import os

from benchmarks.recall.systems import hitherto


def start(folder):
    return hitherto.start(folder, os.environ["HITHERTO_POSTGRES_URL"])
