"""What the demo's store gets after the story, so that every page of the inspector has something to show."""

import json
from datetime import timedelta
from random import Random

RUNBOOKS = {
    "runbooks/failed-boot": """# A machine fails to boot

Stop paying for it first. Then note the host and its fault, and launch on another host.

## ECC errors

Uncorrectable ECC errors mean a bad card. Ask the provider for a refund, and avoid the host for 30 days.""",
    "policies/regions": """# Regions

Customers' data may not leave the US, so only us-1 and us-2 may be used, whatever the price elsewhere.""",
}
SAID = [
    "I'm Dana. I live in Portland, and I have looked after the render fleet for three years.",
    "I have two young children, so I am never on call at night.",
]
STUCK = "A render job is stuck in the queue"


def furnish(memory):
    for name, text in RUNBOOKS.items():
        memory.documents.put(name, text)
    for text in SAID:
        memory.thread("chat").add([{"role": "user", "content": text}, {"role": "assistant", "content": "Noted."}])
    memory.facts.set("user", "name", "Dana", pinned=True)
    memory.core.write("Mission", "Keep the queue short, as cheaply as that allows.")
    memory.lessons.add("Pick another host from the offers.", error="h-12 is not on offer", condition="queue > 400")
    _try_a_lesson(memory)
    _leave_questions(memory)


def _try_a_lesson(memory):
    """Scripted runs of a second agent that go better with the lesson, so that its lift can be measured."""
    dice = Random(1)
    memory.configure(hold_out=0.4)
    memory.lessons.add("Requeue it on another machine before restarting anything.", when=STUCK, tool="restart")
    for number in range(16):
        with memory.thread(f"ticket-{number + 1}").run() as run:
            run.add({"role": "user", "content": STUCK})
            knows = bool(run.context(2000).lessons)
            run.add({"role": "assistant", "content": "I requeued it." if knows else "I restarted the machine."})
            run.outcome(1 if dice.random() < (0.9 if knows else 0.3) else -1)
    memory.configure(hold_out=None)


def _leave_questions(memory):
    with memory.thread("billing").run() as run:
        run.decide("Ask the provider to refund failed boots", "they were billed", "a credit note", timedelta(0))
    with memory.thread("fleet").run() as run:
        call = {"name": "raise_limit", "arguments": json.dumps({"dollars_a_day": 450})}
        run.add({"role": "assistant", "tool_calls": [{"id": "call_1", "type": "function", "function": call}]})
        run.request_approval("call_1")
        run.alert("Today's spending will pass the limit at about 17:00.")
    memory.acting_as("agent").core.propose(
        "Hosts", "Avoid a host for 30 days after a failed boot.", "It keeps happening"
    )
