from hitherto.context.costs import TokenCosts
from hitherto.context.items.packer import pack
from hitherto.kinds import Item, Kind, Offer, Quote
from hitherto.models.tokenizer import O200k

COSTS = TokenCosts(O200k())


def kind(name, floor=0.0):
    return type(name, (Kind,), {"name": name, "floor": floor})()


def offers(section, count, worth, words=10):
    return [Offer([Item(section, f"{section} {n} " + "word " * words, n)], worth) for n in range(count)]


def counts(items):
    return [sum(item.section == section for item in items) for section in ("fact", "recall")]


def test_worth_per_token_fills_the_turn_and_a_floor_keeps_a_weak_kind_in():
    strong, weak, left_out = offers("fact", 40, 0.9), offers("recall", 40, 0.1), []
    assert counts(pack({kind("a"): weak, kind("b"): strong}, [], 300, COSTS, []))[1] == 0
    items = pack({kind("weak", 0.3): weak, kind("strong"): strong}, [], 300, COSTS, left_out)
    facts, passages = counts(items)
    assert facts > passages >= 3 and 270 < COSTS.items(items) <= 300
    assert {what for what, _ in left_out} == {f"{40 - passages} weak", f"{40 - facts} strong"}


def test_an_offer_that_is_too_large_does_not_block_those_behind_it():
    large, small = offers("recall", 1, 0.9, words=500), offers("recall", 2, 0.5)
    assert pack({kind("a", 1): large + small}, [], 100, COSTS, []) == [offer.items[0] for offer in small]


def test_nothing_is_repeated():
    shown, fresh = offers("fact", 2, 0.5)
    passage = Offer([Item("recall", "I am vegan. Hello.", 7)], 0.5, Quote(7, None, "user", "I am vegan. Hello."))
    sentence = Offer([Item("fact", "I am vegan.", 7)], 0.5, Quote(7, None, "user", "I am vegan."))
    items = pack({kind("a", 0.5): [passage], kind("b"): [shown, fresh, fresh, sentence]}, shown.items, 500, COSTS, [])
    assert items == [*passage.items, *fresh.items]
