"""Lays summaries out within their share of a prompt, with more detail the more recent they are."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hitherto.context.costs import TokenCosts
from hitherto.context.summaries.body import Body, merged
from hitherto.context.summaries.tree import Node
from hitherto.kinds import Item, Omissions
from hitherto.text.terms import analyse

_TOKENS_PER_SECTION = 180
_OLDEST = 0.8
"""Roughly the factor on a line's weight in the oldest section. It rises to 1 in the newest."""
_REPEAT_COST = 1.5
"""What a line loses if all of its words are in lines that were already chosen."""
_NEW_DAY = 1.0
"""What it gains for being the first of its day."""


@dataclass(frozen=True)
class _Section:
    nodes: Sequence[Node]
    body: Body

    def heading(self, *, has_lines: bool = True) -> str:
        ids = [str(node.id) for node in self.nodes if node.id]
        opens = f"{'summaries' if len(ids) > 1 else 'summary'} {', '.join(ids)}" if ids else ""
        counted = f"{self.body.period()} ({self.body.entries:,} entries; {opens or f'from {self.nodes[0].first_id}'})"
        return f"{counted}:" if has_lines else f"{counted}: left out."


class _Candidate(NamedTuple):
    text: str
    score: float
    terms: frozenset[str] = frozenset()
    day: str = ""


_Place = tuple[int, int]
"""A section's number, and a line's position in it."""


def most_sections(limit: int) -> int:
    return max(limit // _TOKENS_PER_SECTION, 1)


def fit(cover: Sequence[Node], limit: int, costs: TokenCosts, left_out: Omissions) -> list[Item]:
    nodes = [node for node in cover if node.body.entries]
    left_out += [("the model's summary", f"{n.failure}; an extractive one serves") for n in nodes if n.failure][-1:]
    if not nodes:
        return []
    # The oldest share one section, so that headings never crowd out the lines.
    shared = max(len(nodes) - most_sections(limit) + 1, 1)
    groups = [nodes[:shared], *([node] for node in nodes[shared:])]
    sections = [_Section(group, merged([node.body for node in group])) for group in groups]

    candidates: dict[_Place, _Candidate] = {}
    for number, section in enumerate(sections):
        fade = _OLDEST ** (1 - (number + 1) / len(sections))
        for position, line in enumerate(section.body.lines):
            text = costs.clip(f"- {line}", max(limit // 2, 30))
            # A long line takes the place of two, so it counts a little less.
            score = line.weight * fade - len(line.text) / 250
            candidates[number, position] = _Candidate(
                text, score, frozenset(analyse(line.text)), f"{number} {line.day}"
            )
    for position, (text, score) in enumerate(_closing(merged([node.body for node in nodes]))):
        candidates[len(sections), position] = _Candidate(text, score)

    headings = "\n".join(section.heading() for section in sections)
    chosen = _choose(candidates, limit - costs.items([Item("summary", headings)]), costs)
    while costs.items(items := _items(sections, {place: candidates[place].text for place in sorted(chosen)})) > limit:
        if not chosen:
            left_out.append(("the summary", f"its share of {limit:,} tokens holds none of it"))
            return []
        chosen.pop()
    return items


def _choose(candidates: dict[_Place, _Candidate], room: int, costs: TokenCosts) -> list[_Place]:
    """Takes, again and again, the line that adds the most to those already taken. Returns them in that order."""
    sizes = dict(zip(candidates, costs.tokenizer.count([each.text for each in candidates.values()]), strict=True))
    terms: set[str] = set()
    days: set[str] = set()

    def rank(place: _Place) -> tuple[float, int, int]:
        each = candidates[place]
        repeated = len(each.terms & terms) / max(len(each.terms), 1)
        return _REPEAT_COST * repeated - _NEW_DAY * (each.day not in days) - each.score, -place[0], -place[1]

    chosen = []
    heap = sorted((rank(place), place) for place in candidates)
    while heap:
        was, place = heapq.heappop(heap)
        if sizes[place] + 1 > room:
            continue
        # A line only loses worth as others are taken, so one whose rank has not moved is still the best.
        if (now := rank(place)) != was:
            heapq.heappush(heap, (now, place))
            continue
        chosen.append(place)
        room -= sizes[place] + 1
        terms |= candidates[place].terms
        days.add(candidates[place].day)
    return chosen


def _closing(whole: Body) -> list[tuple[str, float]]:
    """Lines about the whole past, with their weights."""
    lines = [(f"Open at the end: {item}", 10.0) for item in whole.still_open or ()]
    if whole.idle_runs:
        lines.append((f"In between, {whole.idle_runs:,} runs in which nothing changed.", 10.0))
    if whole.tools:
        tally = ", ".join(f"{name} ×{count:,}" for name, count in list(whole.tools.items())[:6])
        lines.append((f"Tools called most: {tally}.", 3.0))
    return lines


def _items(sections: Sequence[_Section], chosen: dict[_Place, str]) -> list[Item]:
    items = []
    for number, section in enumerate(sections):
        lines = [text for (owner, _), text in chosen.items() if owner == number]
        first, *others = section.nodes
        authors = " and ".join(sorted({node.author for node in section.nodes}))
        why = f"{authors} summary of entries {first.first_id} to {section.nodes[-1].last_id}"
        text = "\n".join([section.heading(has_lines=bool(lines)), *lines])
        items.append(Item("summary", text, first.id or None, why, frozen=True))
        items += [Item("summary", "", node.id, frozen=True) for node in others if node.id]
    closing = "\n".join(text for (owner, _), text in chosen.items() if owner == len(sections))
    return [*items, Item("summary", closing, why="about the whole past", frozen=True)]
