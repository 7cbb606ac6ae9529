"""Fills a turn's memory from the offers of all kinds."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from hitherto.context import markup
from hitherto.context.costs import TokenCosts
from hitherto.kinds import TODAY, Item, Kind, Offer, Omissions, Turn
from hitherto.log.entries import changed

TURNS_IN_QUERY = 12
"""How many of the last entries a `Turn` holds as its conversation."""

Offers = Mapping[Kind, Sequence[Offer]]


def for_turn(kinds: Sequence[Kind], turn: Turn, costs: TokenCosts) -> list[Item]:
    """What memory has for the turn, within its limit and new to the prompt."""
    if not all(entry.id for entry in turn.conversation):
        with turn.space.read() as tx:  # A message that was not stored does not know the space's time zone yet.
            turn = replace(turn, conversation=[changed(entry, zone=tx.zone) for entry in turn.conversation])
    offers = {kind: offered for kind in kinds if (offered := kind.offer(turn))}
    quotes = [offer.quote for offered in offers.values() for offer in offered if offer.quote]
    for kind in kinds if quotes else ():
        if notes := kind.corrections(turn, quotes):
            offers = {each: [_corrected(offer, notes) for offer in offered] for each, offered in offers.items()}
    return pack(offers, turn.shown, turn.limit, costs, turn.left_out)


def _corrected(offer: Offer, notes: Mapping[int, Sequence[Item]]) -> Offer:
    return replace(offer, items=[*notes.get(offer.quote.entry_id, ()), *offer.items]) if offer.quote else offer


def pack(offers: Offers, shown: Sequence[Item], limit: int, costs: TokenCosts, left_out: Omissions) -> list[Item]:
    """Each kind first gets its floor. What is left goes to the offers that are worth the most per token.

    A kind's own offers are always tried in the order that it gave.
    """
    for pricing in dict.fromkeys([costs.rough, costs]):
        block = _Block(shown, limit, pricing)
        waiting = _fill_floors(block, offers)
        refused = _fill_by_worth(block, waiting)
        block.drop_repeats()
        # The sum of the lines' tokens can be a little under the tokens of the whole block.
        while block.chosen and pricing.items(items := block.items(offers)) > max(limit, 0):
            refused.append(block.chosen.pop()[0])
        # Exact counts matter only if something does not fit, or to settle which of two equal quotes came first.
        if pricing is costs or not (refused or _has_rival(chain(*waiting), offers)):
            break
    left_out += [(f"{refused.count(kind):,} {kind.name}", "past this turn's share") for kind in dict.fromkeys(refused)]
    return items if block.chosen else []


def _fill_floors(block: "_Block", offers: Offers) -> list[list[tuple[Kind, Offer]]]:
    """Returns what each kind has left."""
    floors = max(sum(kind.floor for kind in offers), 1)
    waiting = []
    for kind, offered in offers.items():
        enough = block.tokens + block.limit * kind.floor / floors
        waiting.append([(kind, offer) for offer in offered if block.tokens >= enough or not block.add(kind, offer)])
    return waiting


def _fill_by_worth(block: "_Block", waiting: Iterable[Sequence[tuple[Kind, Offer]]]) -> list[Kind]:
    """Returns the kind of each offer that did not fit."""
    by_worth = heapq.merge(*waiting, key=lambda pair: -pair[1].worth / max(block.cost(pair[1]), 1))
    return [kind for kind, offer in by_worth if not block.add(kind, offer)]


def _has_rival(waiting: Iterable[tuple[Kind, Offer]], offers: Offers) -> bool:
    """Whether a later kind offers the same quote as one of these."""
    last = {(q.entry_id, q.text): kind for kind in offers for offer in offers[kind] if (q := offer.quote)}
    return any(last[offer.quote.entry_id, offer.quote.text] is not kind for kind, offer in waiting if offer.quote)


def _key(item: Item) -> tuple[str, int | None, str]:
    return item.section, item.source_id, item.text


def _covers(offer: Offer, other: Offer) -> bool:
    """Whether `offer` quotes the same entry as `other`, and includes all of its quoted text."""
    whole, part = offer.quote, other.quote
    return whole is not None and part is not None and whole.entry_id == part.entry_id and part.text in whole.text


class _Block:
    """The offers chosen so far. An item that the prompt or another offer already holds is not repeated."""

    def __init__(self, shown: Sequence[Item], limit: int, costs: TokenCosts) -> None:
        self.limit, self.costs = limit, costs
        self.chosen: list[tuple[Kind, Offer]] = []
        self._passed_over: list[tuple[Kind, Offer]] = []
        self.tokens = 0
        self._shown = {_key(item) for item in shown if item.text}
        self._held = set(self._shown)
        self._sections: set[str] = set()
        self._headings: set[tuple[str, str]] = set()

    def _new(self, offer: Offer) -> list[Item]:
        return [item for item in offer.items if item.text and _key(item) not in self._held]

    def cost(self, offer: Offer) -> int:
        new = self._new(offer)
        headings = {(item.section, item.heading) for item in new} - self._headings
        return self._lines_cost(new) + sum(self.costs.text(heading) for _, heading in headings)

    def _lines_cost(self, items: Iterable[Item]) -> int:
        return sum(self.costs.text(markup.line(item)) for item in items)

    def add(self, kind: Kind, offer: Offer) -> bool:
        """Returns false if the offer does not fit."""
        others = [pair for pair in self.chosen if pair[0] is not kind]
        if any(_covers(other, offer) for _, other in others):
            self._passed_over.append((kind, offer))
            return True
        covered = [pair for pair in others if _covers(offer, pair[1])]
        new = self._new(offer)
        opened = {item.section for item in new} - self._sections
        tokens = self.cost(offer) + self.costs.items(Item(name, " ") for name in opened)
        tokens -= self._lines_cost(other.items[-1] for _, other in covered)
        if new and self.tokens + tokens > self.limit:
            return False
        self.chosen = [*(pair for pair in self.chosen if pair not in covered), (kind, offer)]
        self.tokens += tokens
        self._held.update(map(_key, new))
        self._sections |= opened
        self._headings.update((item.section, item.heading) for item in new)
        return True

    def drop_repeats(self) -> None:
        """An offer that was passed over for another's quotation takes its place, if its lines came in anyway."""
        for kind, offer in self._passed_over:
            repeats = [pair for pair in self.chosen if pair[0] is not kind and _covers(offer, pair[1])]
            if repeats and not self._new(offer):
                self.chosen = [*(pair for pair in self.chosen if pair not in repeats), (kind, offer)]

    def items(self, offers: Offers) -> list[Item]:
        """By `order`, and otherwise in the order of the kinds and of each kind's offers."""
        taken = {id(offer) for _, offer in self.chosen}
        ordered = sorted((offer for offered in offers.values() for offer in offered), key=lambda offer: offer.order)
        items = {_key(item): item for offer in ordered if id(offer) in taken for item in offer.items}
        new = [item for key, item in items.items() if key not in self._shown]
        # The date is shown only to explain other items' dates.
        return new if any(item.text and item.section != TODAY for item in new) else [i for i in new if not i.text]
