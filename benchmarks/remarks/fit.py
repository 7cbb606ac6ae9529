"""Fits the remark classifiers for the default embedder, and writes them into the package.

    python -m benchmarks.remarks.fit

Run it after changing `examples.txt`. A test fails until you do.
"""

from pathlib import Path

from hitherto.models.embedder import embedder_for
from hitherto.recall.index.vectors import Encoder
from hitherto.remarks import classifier

if __name__ == "__main__":
    encoder = Encoder(embedder_for(None))
    fitted = classifier.dumps(classifier.fit(encoder))
    Path(classifier.__file__).with_name("default.bin").write_bytes(f"{encoder.id}\n".encode() + fitted)
