"""Core, standing instructions and decisions, as the engine sees them."""

from collections.abc import Iterable, Iterator

from hitherto.kinds import Change, Item, Kind, Offer, Section, Turn, Withdrawal, section
from hitherto.log import entries
from hitherto.oversight import core, decisions, rules
from hitherto.oversight.tables import core_edits
from hitherto.store import Tx
from hitherto.text.lines import one_line
from hitherto.text.markdown import block, inline
from hitherto.text.times import when

ABOUT = section("about", Section(190, "about", "The earlier entries that feedback is about:", "decisions"))


class Oversight(Kind):
    name = "oversight"
    tables = (core_edits,)
    floor = 0.4

    def offer(self, turn: Turn) -> list[Offer]:
        """What new feedback is about, where that has left the prompt."""
        about = {entry.about_id for entry in turn.new if entry.kind == "feedback" and entry.about_id}
        if not (missing := about.difference(turn.in_prompt)):
            return []
        with turn.space.read() as tx:
            found = [entry for entry in entries.by_ids(tx, missing, payloads=False) if not entry.withdrawn]
        lines = {e.id: f"[{e.id}] {when(e.at)} {e.kind}: {one_line(e.text, 600)}" for e in found}
        return [Offer([Item(ABOUT, line, id_, "feedback is about it")], 1) for id_, line in lines.items()]

    def withdraw(self, tx: Tx, withdrawal: Withdrawal) -> None:
        """A decision that loses its verdict is open again. Every version of core loses the lines with the needle."""
        decisions.reopen(tx, [e.about_id for e in withdrawal.entries if e.kind == "resolution" and e.about_id])
        if not (needle := withdrawal.needle):
            return
        for edit in tx.execute(tx.select(core_edits)).all():
            if needle.in_text(edit.section):
                tx.delete(core_edits, core_edits.c.id == edit.id)
            elif needle.in_text(edit.text):
                tx.update(core_edits, core_edits.c.id == edit.id, text=needle.without(edit.text))
            else:
                continue
            withdrawal.removed[core_edits.name].add(edit.id)

    def changes(self, tx: Tx, changeset_id: int) -> Iterator[Change]:
        edits = tx.select(core_edits).where(core_edits.c.changeset_id == changeset_id).order_by(core_edits.c.id)
        for edit in tx.execute(edits).all():
            before = core.texts(core.current(tx, as_of=edit.id - 1)).get(edit.section, "")
            action = "removed" if not edit.text else "rewritten" if before else "added"
            yield Change("core", action, edit.id, edit.section, before, edit.text)

    def validate(self, tx: Tx) -> None:
        core.write(tx, {}, "operator")

    def problems(self, tx: Tx) -> Iterator[str]:
        if (size := core.size(tx)) > core.MAX_BYTES:
            yield f"core has {size:,} bytes, past its cap of {core.MAX_BYTES:,}"

    def sizes(self, tx: Tx) -> dict[str, int]:
        return {"core_bytes": core.size(tx), "rules": len(rules.in_force(tx))}

    def pages(self, tx: Tx) -> dict[str, Iterable[str]]:
        return {"core": _core_page(tx), "rules": _rules_page(tx)}


def _core_page(tx: Tx) -> Iterator[str]:
    yield "# Core\n\n"
    for name, text in core.texts(core.current(tx)).items():
        yield f"## {inline(name)}\n\n{block(text)}"


def _rules_page(tx: Tx) -> Iterator[str]:
    yield "# Standing instructions\n\n"
    for rule in map(rules.describe, rules.in_force(tx)):
        yield f"## {rule.at:%Y-%m-%d}, for {inline(rule.thread or 'every thread')}\n\n{block(rule.text)}"
