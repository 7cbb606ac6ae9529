"""A script that stands in for the model. Like a model, it knows only what its prompt says."""

import json
import re
from dataclasses import dataclass

from market import DEMAND_A_MACHINE
from pydantic_ai import ModelResponse, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models.function import FunctionModel

NOTHING = "Nothing to change."


@dataclass
class Knowledge:
    """What the right decision needs, and the observation does not say."""

    booting: set[str]
    bad_hosts: set[str]
    banned_regions: set[str]


def text_of(messages, info):
    said = (p.args_as_json_str() if isinstance(p, ToolCallPart) else p.content for m in messages for p in m.parts)
    return "\n".join([info.instructions or "", *said])


def read(prompt, now):
    bad = set(re.findall(r"(h-\d+) (?:failed to|would not) boot", prompt))
    launched = re.findall(r"(h-\d+) is booting, and should be up by (.{16})Z", prompt)
    banned = set(re.findall(r"Never launch in (\w+-\d)", prompt))
    return Knowledge({host for host, deadline in launched if deadline > now} - bad, bad, banned)


def act(seen, known):
    """The calls that bring the fleet to the size that demand needs."""
    demand, ready, offers = seen["demand"], seen["ready"], seen["offers"]
    coming = known.booting - set(ready)
    missing = demand // DEMAND_A_MACHINE - len(ready) - len(coming)
    if missing < 0 and not seen["queue"] and not coming:
        why = {"because": f"demand fell to {demand}", "expect": "the queue stays empty", "check_after_minutes": 45}
        return [ToolCallPart("stop", {"host": host, **why}) for host in ready[missing:]]
    sound = [host for host in offers if host not in known.bad_hosts and offers[host][:4] not in known.banned_regions]
    calls = []
    for host in sorted(sound, key=lambda host: offers[host].partition("$")[2])[: max(missing, 0)]:
        because = f"demand is {demand} with {len(ready)} ready, and {host} is the cheapest sound host"
        why = {"because": because, "expect": f"'{host}' in ready", "check_after_minutes": 20}
        calls.append(ToolCallPart("launch", {"host": host, **why}))
    return calls


def take_notes(seen):
    calls = []
    for event in seen.get("events", []):
        host, fault = event.split(" failed to boot: ")
        note = {"subject": host, "attribute": "health", "value": f"{host} would not boot ({fault})"}
        calls.append(ToolCallPart("memory_set_fact", note))
    return calls


def resolve(seen, due):
    verdict = {"met": seen["queue"] == 0, "evidence": f'"queue": {seen["queue"]}'}
    return [ToolCallPart("memory_resolve", {"id": int(id_), **verdict}) for id_ in due]


def conclude(messages, prompt):
    """What to say when there is nothing more to do."""
    results = [part for part in messages[-1].parts if isinstance(part, ToolReturnPart)]
    noted = [call.args_as_dict().get("value") for call in messages[-2].tool_calls] if results else []
    said = [f"Host {note}, so I will not use it again." for note in noted if note]
    said += [result.content for result in results if not result.tool_name.startswith("memory_")]
    for host in re.findall(r"<mem:feedback.*\n.*?(h-\d+)", prompt.rpartition(NOTHING)[2]):
        if fault := re.search(rf"{host} would not boot \((.*?)\)", prompt):
            said.append(f"I have tried {host} before, and it failed: {fault[1]}.")
    return " ".join(said) or NOTHING


def respond(messages, info, know=read, takes_notes=True):
    turn = "\n".join(part.content for part in messages[-1].parts if isinstance(part, UserPromptPart))
    prompt = text_of(messages, info)
    if "Your operator is talking to you" in turn:
        latest = re.findall(r"Decided: (.*?)\. Because: (.*?)\.", prompt)
        answer = "My last decision was {}, because {}.".format(*latest[-1]) if latest else "I have decided nothing yet."
        return ModelResponse([TextPart(answer)])
    calls = []
    if observed := re.findall(r'<mem:observation at="\w+ (.{16})Z".*\n(.*)', turn):
        now, seen = observed[-1][0], json.loads(observed[-1][1])
        due = re.findall(r"(?m)^- Decision (\d+)", "".join(re.findall(r"(?s)<mem:due>(.*?)</mem:due>", turn)))
        calls = (take_notes(seen) if takes_notes else []) + resolve(seen, due) + act(seen, know(prompt, now))
    return ModelResponse(calls or [TextPart(conclude(messages, prompt))])


model = FunctionModel(respond, model_name="script")
