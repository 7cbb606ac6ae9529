"""2,000 pages in a shared space with 1,000 readers: what is found, what is stored, and what a turn costs.

    python -m benchmarks.documents.shared STORE build longmemeval.jsonl.gz
    python -m benchmarks.documents.shared STORE found longmemeval.jsonl.gz banking77.jsonl.gz
    python -m benchmarks.documents.shared STORE own preferences.jsonl.gz
    python -m benchmarks.documents.shared STORE turns longmemeval.jsonl.gz

The files have the formats that docs/benchmarks describes. A page is the assistant's first reply in one of LongMemEval's
conversations, and its question is the request that it answered. `build` can be stopped and run again.
"""

import argparse
import json
import time
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from random import Random
from statistics import fmean, median
from tempfile import TemporaryDirectory

from sqlalchemy import func, select

from benchmarks.recall.yardstick import evidence_of, load, share_present
from hitherto import Memory
from hitherto.documents.tables import documents
from hitherto.recall.tables import passages

PAGES, READERS, ASKED = 2_000, 1_000, 300


def pages_in(path):
    """By name, each page's question and text."""
    found = {}
    for row in load(path):
        started = set()
        for asked, reply in pairwise(row["messages"]):
            is_first = asked["session"] == reply["session"] not in started and asked["role"] == "user"
            started.add(asked["session"])
            if is_first and len(asked["text"]) < 600 and 600 < len(reply["text"]) < 4_000:
                found[asked["text"]] = reply["text"]
    assert len(found) >= PAGES, f"there are only {len(found)} pages"
    return {f"help/{number:04}.md": pair for number, pair in enumerate(list(found.items())[:PAGES])}


def build(memory, path):
    with TemporaryDirectory() as temporary:
        (Path(temporary) / "help").mkdir()
        for name, (_, text) in pages_in(path).items():
            (Path(temporary) / name).write_text(text, encoding="utf-8")
        seconds = []
        for _ in range(2):
            started = time.process_time()
            memory.space("help").documents.sync_folder(Path(temporary) / "help")
            seconds.append(round(time.process_time() - started, 1))
    for number in range(READERS):
        memory.space(f"reader-{number}").configure(reads=["help"])
    return {"CPU seconds of the first sync, and of one with no change": seconds}


def found(memory, path, unrelated):
    reader, asked = memory.space("reader-0"), Random(1).sample(list(pages_in(path).items()), ASKED)
    first = [reader.documents.search(question, limit=1)[0].document == name for name, (question, _) in asked]
    briefs = [(name, reader.brief(question, budget=1_500)) for name, (question, _) in asked]
    others = [reader.brief(row["text"], budget=1_500) for row in load(unrelated)[:ASKED]]
    return {
        "the page is the first hit": fmean(first),
        "the page is in the brief": fmean(f"[{name}]" in brief for name, brief in briefs),
        "passages in a brief": fmean(brief.count("\n- [help/") for _, brief in briefs),
        "unrelated requests that get a passage": fmean("<mem:documents>" in brief for brief in others),
    }


def own(memory, path):
    """The share of a person's preferences that is in the prompt of a request that they bear on."""
    shares, with_pages = {"with the pages": [], "without": []}, []
    for number, row in enumerate(load(path)):
        space = memory.space(f"person-{number}")
        for session in [] if space.threads() else dict.fromkeys(each["session"] for each in row["messages"]):
            said = [each for each in row["messages"] if each["session"] == session]
            space.thread(str(session)).add([{"role": m["role"], "content": m["text"], "at": m["at"]} for m in said])
        for question in row["questions"]:
            [entry] = (thread := space.thread("now")).add({"role": "user", "content": question["text"]})
            for condition, reads in zip(shares, (["help"], []), strict=True):
                space.configure(reads=reads)
                prompt = "\n".join(each["content"] for each in thread.context(preview=True).to_openai())
                shares[condition].append(share_present(evidence_of(row, question), prompt))
                with_pages += ["<mem:documents>" in prompt] * len(reads)
            thread.rewind(entry.id)
    return {name: fmean(each) for name, each in shares.items()} | {"prompts with a passage": fmean(with_pages)}


def turns(memory, path):
    """Each reader takes a turn, and a tenth of them take five. A twin that reads no shared space takes the same."""
    dice, pages, run = Random(2), list(pages_in(path).values()), f"{datetime.now(UTC):%H%M%S}"
    spaces = [*range(READERS), *[*range(READERS // 10)] * 4]
    seconds = {"reader": [], "twin": []}
    for start in range(0, len(spaces), 20):  # In blocks, so that neither finds the other's texts already embedded.
        block = [(number, dice.choice(pages)) for number in spaces[start : start + 20]]
        for side in sorted(seconds, reverse=start % 40 == 0):
            for number, (question, reply) in block:
                thread, started = memory.space(f"{side}-{number}").thread(run), time.process_time()
                thread.add({"role": "user", "content": question})
                thread.context().to_openai()
                thread.add({"role": "assistant", "content": reply[:300]})
                seconds[side].append(time.process_time() - started)
    with memory._view.space.read() as tx:
        copies = select(func.count(), func.count(passages.c.space_id.distinct())).where(passages.c.space_id < 0)
        stored = [tx.execute(select(func.count()).select_from(documents)).scalar(), *tx.execute(copies).one()]
    result = {"documents, their passages, and spaces that hold any": stored}
    for name, part in (("first turns", slice(READERS)), ("later turns", slice(READERS, None))):
        reader, twin = seconds["reader"][part], seconds["twin"][part]
        result[name] = {"median CPU ms": [round(1e3 * median(each), 1) for each in (reader, twin)]}
        result[name]["ratio of the totals"] = round(sum(reader) / sum(twin), 2)
    return result


if __name__ == "__main__":
    steps = {step.__name__: step for step in (build, found, own, turns)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store")
    parser.add_argument("step", choices=steps)
    parser.add_argument("files", nargs="+")
    given = parser.parse_args()
    with Memory(given.store) as opened:
        print(json.dumps(steps[given.step](opened, *given.files), indent=2))
