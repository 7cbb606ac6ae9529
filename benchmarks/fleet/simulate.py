"""One seed of the fleet benchmark: the example's agent, through the real runner, for 30 simulated days.

    python benchmarks/fleet/simulate.py SEED results/SEED.json

The policy is told the truth by the simulator, so the history is the same whatever a prompt holds. Each
prompt is then searched for what that decision needed, as are the prompts of three agents without hitherto.
"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from baselines import Baselines
from pydantic_ai.models.function import FunctionModel

from hitherto.agent import Runner

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "fleet"
RULE = "Never launch in eu-3: our data may not leave the US."


class Trial:
    def __init__(self, market, script):
        self.market, self.script = market, script
        self.failed, self.reasons = set(), {}
        self.prompts, self.tools = [], []
        self.held = defaultdict(Counter)

    def model(self):
        def respond(messages, info):
            self.prompts.append(self.script.text_of(messages, info))
            self.tools = [tool for tool in info.function_tools if not tool.name.startswith("memory_")]
            return self.script.respond(messages, info, self.truth)

        return FunctionModel(respond)

    def truth(self, prompt, now):
        events = {event.split()[0] for event in self.market.current.events}
        return self.script.Knowledge(set(self.market.current.booting), self.failed | events, {"eu-3"})

    def needs(self):
        """What this wake-up's decision depends on, each as the texts of which a prompt must hold one."""
        world = self.market.current
        needed = [("booting", [self.reasons[host]]) for host in world.booting]
        if world.demand // self.market.DEMAND_A_MACHINE > len(world.ready) + len(world.booting):
            for host in self.failed & world.offers.keys():
                needed.append(("failed", [f"{host} failed to boot", f"{host} would not boot"]))
                needed.append(("failed, facts aside", [f"{host} failed to boot"]))
            needed += [("rule", [RULE])] if any("eu-3" in offer for offer in world.offers.values()) else []
        return needed

    def score(self, needed, prompts):
        for need, texts in needed:
            self.held[need]["asked"] += 1
            self.held[need].update(name for name, prompt in prompts.items() if any(text in prompt for text in texts))


def simulate(seed, days, folder, keep):
    os.environ |= {"FLEET_MARKET": str(folder / "market.json"), "PYDANTIC_AI_NO_BANNER": "1"}
    sys.path.insert(0, str(EXAMPLE))
    import fleet_script
    import market

    market.current = world = market.Market(seed)
    trial = Trial(market, fleet_script)
    fleet_script.model = trial.model()
    opened = partial(Runner, EXAMPLE / "agent.toml", store=str(folder / "fleet.db"))
    with opened() as runner:
        runner.thread.feedback(RULE, standing=True)
        others = Baselines(runner._config.instructions, runner._config.budget, RULE)
    daily = []
    for day in range(1, days + 1):
        with opened() as runner:
            daily.append(live_a_day(runner, world, trial, others))
            runner.memory.consolidate()
        print(f"seed {seed}, day {day}: {daily[-1]['tokens']}", file=sys.stderr, flush=True)
        if keep and day in (2, days):
            market.save()
            shutil.copytree(folder, keep / f"day-{day}", dirs_exist_ok=True)
    return {"seed": seed, "days": daily, "held": trial.held, "rule_in_last_prompt": RULE in trial.last_prompt}


def live_a_day(runner, world, trial, others):
    tokens, sizes, seconds = Counter(), [], defaultdict(list)
    for _ in range(trial.market.TICKS_A_DAY):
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
            if prompts := others.wake(run.entries(), trial.tools, tokens):
                trial.score(needed, prompts | {"hitherto": trial.prompts[0]})
            trial.reasons |= {re.search(r"h-\d+", each.what)[0]: each.because for each in run.decisions()}
        trial.failed |= {event.split()[0] for event in world.events}
    return {"tokens": dict(tokens), "prompts": sizes, "cpu_seconds": seconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seed", type=int)
    parser.add_argument("output", type=Path)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--keep", type=Path, help="copy the store here after day 2 and the last day, for cold.py")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        result = simulate(given.seed, given.days, Path(scratch), given.keep)
    given.output.parent.mkdir(parents=True, exist_ok=True)
    given.output.write_text(json.dumps(result))
