"""One seed of the fleet benchmark: the example's agent, through the real runner, for 30 simulated days.

    python benchmarks/fleet/simulate.py SEED results/SEED

The policy is told the truth by the simulator, so the history is the same whatever a prompt holds. Each
prompt is then searched for what that decision needed, as are the prompts of three agents without hitherto.
Unlike the example's, this agent takes no notes of the hosts that fail.
"""

import argparse
import json
import pickle
import re
import shutil
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

from baselines import Baselines
from pydantic_ai.models.function import FunctionModel

from hitherto.agent import Runner

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "fleet"
sys.path.insert(0, str(EXAMPLE))

import fleet_script  # noqa: E402
import market  # noqa: E402

RULE = "Never launch in eu-3: our data may not leave the US."


class Trial:
    def __init__(self, seed):
        self.world, self.others, self.days, self.last_prompt = market.Market(seed), None, [], ""
        self.failed, self.reasons = set(), {}
        self.prompts, self.tools = [], []
        self.held = defaultdict(Counter)

    def model(self):
        def respond(messages, info):
            self.prompts.append(fleet_script.text_of(messages, info))
            self.tools = [tool for tool in info.function_tools if not tool.name.startswith("memory_")]
            return fleet_script.respond(messages, info, self.truth, takes_notes=False)

        return FunctionModel(respond)

    def truth(self, prompt, now):
        events = {event.split()[0] for event in self.world.events}
        return fleet_script.Knowledge(set(self.world.booting), self.failed | events, {"eu-3"})

    def needs(self):
        """What this wake-up's decision depends on, each as the texts of which a prompt must hold one."""
        world = self.world
        needed = [("booting", [self.reasons[host]]) for host in world.booting]
        if world.demand // market.DEMAND_A_MACHINE > len(world.ready) + len(world.booting):
            for host in self.failed & world.offers.keys():
                needed.append(("failed", [f"{host} failed to boot"]))
            needed += [("rule", [RULE])] if any("eu-3" in offer for offer in world.offers.values()) else []
        return needed

    def score(self, needed, prompts):
        for need, texts in needed:
            self.held[need]["asked"] += 1
            self.held[need].update(name for name, prompt in prompts.items() if any(text in prompt for text in texts))


def simulate(seed, days, folder):
    """Carries on from the last whole day that `folder` holds, so a run can be stopped at any time."""
    done = sorted(folder.glob("day-*/trial.pickle"))
    trial = pickle.loads(done[-1].read_bytes()) if done else Trial(seed)
    market.current, fleet_script.model = trial.world, trial.model()
    while len(trial.days) < days:
        before, today = (folder / f"day-{len(trial.days) + n:02}" for n in (0, 1))
        shutil.rmtree(today, ignore_errors=True)
        shutil.copytree(before, today, ignore=lambda *_: ["trial.pickle"]) if trial.days else today.mkdir(parents=True)
        market.file = today / "market.json"
        with Runner(EXAMPLE / "agent.toml", store=str(today / "fleet.db")) as runner:
            if not trial.days:
                runner.thread.feedback(RULE, standing=True)
                trial.others = Baselines(runner._config.instructions, runner._config.budget, RULE)
            trial.days.append(live_a_day(runner, trial))
            assert trial.reasons, "the scripted agent launched nothing, so it cannot read its prompts"
            runner.memory.consolidate()
        market.save()
        (today / "draft").write_bytes(pickle.dumps(trial))
        (today / "draft").rename(today / "trial.pickle")
        result = {"seed": seed, "days": trial.days, "held": trial.held, "rule_in_last": RULE in trial.last_prompt}
        (folder / "result.json").write_text(json.dumps(result))
        if len(trial.days) not in (1, 3):  # Day 2 is kept, to be compared with the last.
            shutil.rmtree(before)
        print(f"seed {seed}, day {len(trial.days)}: {trial.days[-1]['tokens']}", flush=True)


def live_a_day(runner, trial):
    world = trial.world
    tokens, sizes, seconds = Counter(), [], defaultdict(list)
    for _ in range(market.TICKS_A_DAY):
        world.advance()
        needed, trial.prompts = trial.needs(), []
        started = time.process_time()
        report = runner.wake()
        seconds[report.status].append(time.process_time() - started)
        assert report.status in ("done", "idle"), report
        if report.status == "done":
            run = runner.memory.run(report.run_id)
            sent = [context.tokens for context in run.prompts()]
            sizes += sent
            tokens["hitherto"] += sum(sent)
            trial.last_prompt = trial.prompts[-1]
            if prompts := trial.others.wake(run.entries(), trial.tools, tokens):
                trial.score(needed, prompts | {"hitherto": trial.prompts[0]})
            trial.reasons |= {re.search(r"h-\d+", each.what)[0]: each.because for each in run.decisions()}
        trial.failed |= {event.split()[0] for event in world.events}
    return {"tokens": dict(tokens), "prompts": sizes, "cpu_seconds": seconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seed", type=int)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--days", type=int, default=30)
    given = parser.parse_args()
    simulate(given.seed, given.days, given.folder.absolute())
