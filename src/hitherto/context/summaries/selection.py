"""Lays summaries out within their share of a prompt, with more detail the more recent they are."""

from collections.abc import Sequence
from dataclasses import dataclass

from hitherto.context.costs import TokenCosts
from hitherto.context.summaries.body import Body, merged
from hitherto.context.summaries.tree import Node
from hitherto.kinds import Item

_TOKENS_PER_SECTION = 180
_FADE = 0.88
"""What a line's weight keeps for each section that is newer than its own."""


@dataclass(frozen=True)
class _Section:
    nodes: Sequence[Node]
    body: Body

    def heading(self) -> str:
        ids = [str(node.id) for node in self.nodes if node.id]
        opens = f"; {'summaries' if len(ids) > 1 else 'summary'} {', '.join(ids)}" if ids else ""
        return f"{self.body.period()} ({self.body.entries:,} entries{opens}):"


def fit(cover: Sequence[Node], limit: int, costs: TokenCosts, left_out: list[tuple[str, str]]) -> list[Item]:
    nodes = [node for node in cover if node.body.entries]
    left_out += [("the model's summary", f"{n.failure}; an extractive one serves") for n in nodes if n.failure][-1:]
    if not nodes:
        return []
    # The oldest share one section, so that headings never crowd out the lines.
    shared = max(len(nodes) - max(limit // _TOKENS_PER_SECTION, 1) + 1, 1)
    groups = [nodes[:shared], *([node] for node in nodes[shared:])]
    sections = [_Section(group, merged([node.body for node in group])) for group in groups]
    whole = merged([node.body for node in nodes])

    texts: dict[tuple[int, int], str] = {}
    scores: dict[tuple[int, int], float] = {}
    for number, section in enumerate(sections):
        for position, line in enumerate(section.body.lines):
            texts[number, position] = costs.clip(f"- {line}", max(limit // 2, 30))
            # Each further line of a section counts a little less, so that every period gets some.
            # So does a long one, which takes the place of two.
            rank = sum(other.weight > line.weight for other in section.body.lines)
            scores[number, position] = (
                line.weight * _FADE ** (len(sections) - 1 - number) - rank / 8 - len(line.text) / 250
            )
    for position, (text, score) in enumerate(_closing(whole)):
        texts[len(sections), position], scores[len(sections), position] = text, score

    ranked = sorted(scores, key=lambda key: (scores[key], key), reverse=True)
    room = limit - costs.items([Item("summary", "\n".join(section.heading() for section in sections))])
    chosen = []
    for key, size in zip(ranked, costs.tokenizer.count([texts[key] for key in ranked]), strict=True):
        if size + 1 <= room:
            chosen.append(key)
            room -= size + 1
    while True:
        items = _items(sections, {key: texts[key] for key in sorted(chosen)})
        if costs.items(items) <= limit:
            return items
        if not chosen:
            left_out.append(("the summary", f"its share of {limit:,} tokens holds none of it"))
            return []
        chosen.pop()


def _closing(whole: Body) -> list[tuple[str, float]]:
    """Lines about the whole past, with their weights."""
    lines = [(f"Open at the end: {item}", 10.0) for item in whole.still_open or ()]
    if whole.idle_runs:
        lines.append((f"In between, {whole.idle_runs:,} runs in which nothing changed.", 10.0))
    if whole.tools:
        tally = ", ".join(f"{name} ×{count:,}" for name, count in list(whole.tools.items())[:6])
        lines.append((f"Tools called most: {tally}.", 3.0))
    return lines


def _items(sections: Sequence[_Section], chosen: dict[tuple[int, int], str]) -> list[Item]:
    items = []
    for number, section in enumerate(sections):
        lines = [text for (owner, _), text in chosen.items() if owner == number]
        first, *others = section.nodes
        authors = " and ".join(sorted({node.author for node in section.nodes}))
        why = f"{authors} summary of entries {first.first_id} to {section.nodes[-1].last_id}"
        text = "\n".join([section.heading(), *lines]) if lines or len(sections) == 1 else ""
        items.append(Item("summary", text, first.id or None, why, frozen=True))
        items += [Item("summary", "", node.id, frozen=True) for node in others if node.id]
    closing = "\n".join(text for (owner, _), text in chosen.items() if owner == len(sections))
    return [*items, Item("summary", closing, why="about the whole past", frozen=True)]
