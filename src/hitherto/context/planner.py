"""Where things go in a prompt and where its history is cut. Pure functions over entries and their costs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from hitherto.context import observations, turns
from hitherto.context.costs import TokenCosts
from hitherto.context.display import Shown, fair_share, has_media, parts_of
from hitherto.context.frame import Frame, Layout, arranged, in_order, is_unchanged
from hitherto.context.media import MAX_IMAGES, MAX_MEDIA_CHARS, media_chars
from hitherto.kinds import is_request
from hitherto.log import Entry
from hitherto.log.parts import Call, Reasoning, Result

KEEP = 0.6
"""How much of their room recent entries fill after a compaction. The rest is the frame's room to grow."""
MAX_FEEDBACK = 20
"""Undelivered feedback that outlasts a compaction word for word. Any more goes to the summary."""


@dataclass(frozen=True)
class Shares:
    """The most that each part may take of `room`: the tokens left by the parts that cannot shrink."""

    room: int

    def __getitem__(self, part: str) -> int:
        share = {
            "pinned": 0.15,
            "summary": 0.16,
            "open": 0.08,
            "due": 0.10,
            "lapsed": 0.02,
            "live": 0.20,
            "new result": 0.33,
            "observation": 0.70,
            "old result": 0.08,
        }[part]
        return int(self.room * share)

    def memory(self, spent: int) -> int:
        """The tokens for one turn's memory block, when earlier turns of the frame used `spent`.

        Each block stays in the prompt and brings the next compaction nearer, so later turns get less.
        """
        return min(4_000, max(int(self.room * 0.24 - spent) * 3 // 4, int(self.room * 0.03)))


def _is_answer(entry: Entry) -> bool:
    return entry.kind == "message" and entry.role in ("assistant", "tool")


def late_arrivals(new: Sequence[Entry], *, after_prompt: bool) -> dict[int, int]:
    """What was logged while the model was answering is shown after the answer, which never saw it."""
    last_answer = max((entry.id for entry in new if _is_answer(entry)), default=0)
    leading = list(takewhile(lambda e: e.kind != "message" and not is_request(e), new)) if after_prompt else []
    late = leading + [entry for entry in new if entry.kind == "feedback"]
    return {entry.id: last_answer for entry in late if entry.id < last_answer}


def block_position(new: Sequence[Entry]) -> int | None:
    """The memory block goes before the newest request, unless the model has begun to answer that."""
    for entry in reversed(new):
        if _is_answer(entry):
            break
        if is_request(entry):
            return entry.id
    return None


def oversized(entries: Sequence[Entry], limit: int, costs: TokenCosts) -> dict[int, int]:
    """Clips for the tool results past `limit`."""
    results = (entry for entry in entries if entry.role == "tool")
    return {e.id: limit for e in results if costs.parts(parts_of(Shown(e, media=False), costs)) > limit}


def with_observations(layout: Layout, frame: Frame, shares: Shares, costs: TokenCosts) -> Layout:
    """The layout of a frame's next prompt, with how it shows the large observations that are new to the frame."""
    new = [entry for entry in frame.entries if entry.id > frame.shown_through and observations.is_large(entry)]
    if not new:
        return layout

    def clips(shown: Iterable[Shown]) -> dict[int, int]:
        too_large = (each for each in shown if costs.parts(parts_of(each, costs)) > shares["observation"])
        return {each.entry.id: shares["new result"] for each in too_large}

    earlier = [step.layout for step in frame.steps]
    own = clips(map(Shown, new))
    whole, since = observations.plan(
        frame.entries,
        frame.shown_through,
        whole={id_ for each in earlier for id_ in each.whole},
        summed={id_ for each in earlier for id_ in each.since},
        clips={id_: limit for each in earlier for id_, limit in each.clips.items()} | own,
    )
    own |= clips(Shown(entry, whole=True) for entry in new if entry.id in whole)
    return replace(layout, clips=layout.clips | own, whole=whole, since=since)


def with_newest_whole(layout: Layout, entries: Sequence[Entry], shares: Shares, costs: TokenCosts) -> Layout:
    """`with_observations` for a compaction, which may drop all but each observer's newest observation."""
    newest = {entry.speaker: entry for entry in entries if entry.kind == "observation"}.values()
    return with_observations(layout, Frame((), list(newest)), shares, costs)


def cut_points(shown: Sequence[Shown]) -> list[int]:
    """Where the recent entries may start: never between a call and its result, or reasoning and its reply."""
    glued: set[int] = set()
    calls: dict[str, int] = {}
    previous_role = ""
    for index, entry in enumerate(each.entry for each in shown):
        if entry.kind != "message":
            continue
        if entry.role == "assistant" and previous_role != "assistant":
            calls = {}
        for part in entry.parts:
            if isinstance(part, Call):
                calls.setdefault(part.id, index)
            elif isinstance(part, Result) and part.call_id in calls:
                glued.update(range(calls[part.call_id] + 1, index + 1))
        if entry.parts and isinstance(entry.parts[-1], Reasoning):
            glued.add(index + 1)
        previous_role = entry.role
    return [index for index in range(len(shown)) if index not in glued]


def too_much_media(assembled: Sequence[turns.Turn]) -> bool:
    media = [part for turn in assembled for part in turn.media]
    return len(media) > MAX_IMAGES or sum(map(media_chars, media)) > MAX_MEDIA_CHARS


def compacted(
    entries: Sequence[Entry], base: Layout, *, delivered: int, room: int, shares: Shares, costs: TokenCosts
) -> Layout:
    """The layout of a new frame whose recent entries take at most `room` tokens.

    It must hold the newest exchange, the request behind it and feedback after `delivered`. Older entries
    join them, their tool results clipped hard and their images dropped, while there is room to spare.
    """

    def cost(chosen: Sequence[Shown]) -> int:
        assembled = turns.assemble(chosen, costs)
        return turns.price(assembled, costs) + (room if too_much_media(assembled) else 0)

    shown = [replace(each, thinking=False) for each in arranged(entries, base)]
    points = cut_points(shown)
    said = [index for index, each in enumerate(shown) if each.entry.kind == "message" or is_request(each.entry)]
    start = max((point for point in points if said and point <= said[-1]), default=len(shown))
    request = [index for index in said if is_request(shown[index].entry)][-1:]
    feedback = [i for i, s in enumerate(shown) if s.entry.kind == "feedback" and s.entry.id > delivered]
    feedback = feedback[-MAX_FEEDBACK:]

    chosen: dict[int, Shown] = {}
    for wanted in ([*request, *feedback, *range(start, len(shown))], request + feedback, request):
        indexes = sorted(set(wanted))
        if squeezed := _squeezed([shown[index] for index in indexes], room, cost, costs):
            chosen = dict(zip(indexes, squeezed, strict=True))
            break
    if not all(index in chosen for index in range(start, len(shown))):
        start = len(shown)

    spent = cost(list(chosen.values()))
    for point in reversed([point for point in points if point < start]):
        older = {i: _aged(shown[i], shares["old result"], costs) for i in range(point, start) if i not in chosen}
        # Priced after a stand-in turn, so that each unit does not pay for a conversation's opening.
        spent += turns.price(turns.assemble([turns.Sent(), *older.values()], costs), costs) - _opening(costs)
        if older and spent > room * KEEP:
            break
        chosen, start = chosen | older, point

    return _layout(entries, base, [chosen[index] for index in sorted(chosen)], shown[:start])


def _opening(costs: TokenCosts) -> int:
    return costs.text(turns.GO_ON)


def _aged(shown: Shown, limit: int, costs: TokenCosts) -> Shown:
    if observations.is_large(shown.entry):
        return shown if shown.whole or costs.parts(parts_of(shown, costs)) <= limit else replace(shown, limit=limit)
    clip = oversized([shown.entry], limit, costs).get(shown.entry.id)
    return replace(shown, limit=clip, media=not has_media(shown.entry))


def _squeezed(
    shown: list[Shown], room: int, cost: Callable[[Sequence[Shown]], int], costs: TokenCosts
) -> list[Shown] | None:
    """`shown` within `room`, the largest entries clipped to a common limit; None if that cannot be done."""
    if cost(shown) <= room:
        return shown
    sizes = [costs.parts(parts_of(each, costs)) for each in shown]
    limit = min(fair_share(sorted(sizes), room - 16 * len(shown)), max(sizes, default=0) - 1)
    while limit >= 16:
        clipped = [replace(s, limit=limit) if size > limit else s for s, size in zip(shown, sizes, strict=True)]
        if cost(clipped) <= room:
            return clipped
        limit = limit * 4 // 5
    return None


def _layout(entries: Sequence[Entry], base: Layout, chosen: list[Shown], summarised: Sequence[Shown]) -> Layout:
    cut = max([base.cut, *(each.entry.id for each in summarised)])
    ids = {each.entry.id for each in chosen}
    recent = [e for e in in_order(entries, base.moved) if e.id in ids or (e.id > cut and is_unchanged(e))]
    return Layout(
        cut=cut,
        kept=sorted(id_ for id_ in ids if id_ <= cut),
        moved={id_: after for id_, after in base.moved.items() if id_ in ids},
        clips={each.entry.id: each.limit for each in chosen if each.limit is not None},
        bare=[each.entry.id for each in chosen if not each.media],
        block_before=block_position(recent),
        whole=[id_ for id_ in base.whole if id_ in ids],
    )
