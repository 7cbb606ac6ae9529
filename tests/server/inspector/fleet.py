"""A few scripted days in the life of an agent that runs a fleet of rented GPU machines."""

import json
from datetime import timedelta
from random import Random

from hitherto.models.usage import Usage
from tests.learning.helpers import fact, proposing
from tests.support.scripted import assistant, calls, result, user

INSTRUCTIONS = "You run a fleet of rented GPU machines. Keep the queue short and the bill low. Say why you act."
BUSY = '{"queue": 412, "workers": 3, "price": 1.42}'
HOSTS = ("oslo-2", "lyon-1", "porto-4", "graz-3")


def live(memory, clock, days):
    chance = Random(7)
    memory.core.write("Mission", "Keep the render queue under 100 jobs.\nSpend at most $400 a day.")
    memory.core.write("Escalation", "Alert the operator when a host fails twice in a day.")
    fleet = memory.thread("fleet")
    fleet.feedback("Never launch in eu-3: its egress fees outweigh the saving.", standing=True)
    memory.rules.add("Ask before stopping a machine that still has a job.")
    memory.facts.set("fleet", "daily budget", 400, pinned=True)
    memory.facts.set("lyon-1", "cards", "8 × A100")
    memory.lessons.add("Launch before the queue peaks: workers take six minutes to boot.", when=BUSY)
    memory.lessons.add("Choose the cheapest host, whatever its record.", when=BUSY.replace("412", "230"))
    for day in range(days):
        if day == days // 2:
            memory.facts.set("fleet", "daily budget", 450, pinned=True)
        if day % 7 == 1:
            memory.facts.set("fleet", "preferred host", HOSTS[day // 7 % len(HOSTS)])
        _busy_run(memory, fleet, clock, chance, skill=day / days)
        clock.advance(hours=1 if day == days - 1 else 24, minutes=-35, seconds=-4)
        memory.consolidate()
    memory.core.write("Mission", "Keep the render queue under 100 jobs.\nSpend at most $450 a day.")
    memory.thread("planning").add(
        [
            user("We move the nightly renders to 02:00 from next week. I live in Oslo."),
            assistant("Noted. I will have four workers warm by 01:45."),
            user("And remember that porto-4 is down for maintenance every first Monday."),
        ]
    )
    _last_morning(fleet, clock, chance)


def read_facts(prompt):
    """A model's answer to consolidation: one fact that the planning thread supports, and one that it does not."""
    said = {"Oslo": "I live in Oslo.", "Bergen": "I live in Bergen."} if "I live in Oslo" in prompt else {}
    return proposing(prompt, [fact(quote, "city", city) for city, quote in said.items()])


def _think(run, chance):
    tokens = run.context(4000, instructions=INSTRUCTIONS).tokens
    written = chance.randint(60, 180)
    return Usage(tokens, tokens // 2, written, cost=(2 * tokens + 15 * written) / 1e6)


def _launch(run, chance, host, count, queue):
    call_id = f"call_{run.id}"
    run.add(calls(call_id, name="launch", host=host, count=count), _think(run, chance))
    run.add(result(call_id, json.dumps({"booting": count, "ready_in_minutes": 6})))
    because = f"the queue is at {queue} and rising, and {host} is the cheapest host with free cards"
    return run.decide(f"Launch {count} workers on {host}", because, "a queue under 100", timedelta(minutes=20))


def _busy_run(memory, fleet, clock, chance, skill):
    queue, host, count = chance.randint(180, 520), chance.choice(HOSTS), chance.randint(2, 4)
    with fleet.run() as run:
        run.observe({"queue": queue, "workers": 3, "price": round(chance.uniform(1.1, 1.9), 2)})
        decision = _launch(run, chance, host, count, queue)
        clock.advance(seconds=4)
    met = chance.random() < 0.5 + 0.45 * skill
    clock.advance(minutes=20)
    memory.resolve(decision.id, met=met, note="The queue drained." if met else f"The workers on {host} never booted.")
    for _ in range(3):
        with fleet.run() as idle:
            idle.observe({"queue": 40 if met else queue, "workers": 3 + count * met})
        clock.advance(minutes=5)


def _last_morning(fleet, clock, chance):
    with fleet.run() as run:
        run.observe({"queue": 412, "workers": 3, "price": 1.42})
        _launch(run, chance, "lyon-1", 2, 412)
        run.add(assistant("Two workers are booting on lyon-1. I passed over porto-4."), _think(run, chance))
    clock.advance(minutes=25)
    with fleet.run() as run:
        run.observe({"queue": 18, "workers": 5, "stalled": ["m-207"]})
        run.add(calls("call_stop", name="stop", machine="m-207"), _think(run, chance))
        run.request_approval("call_stop")
        run.alert("m-207 on porto-4 has made no progress for 40 minutes.")
    clock.advance(minutes=2)
