"""The same fault, as many programs would report it. Each shape must give the host the same history."""

import json

import pytest

from hitherto.log.observations import parse
from hitherto.text import names
from hitherto.text.health import Health
from hitherto.things.reading import transitions


def aligned(*rows, gap=3):
    widths = [max(map(len, column)) + gap for column in zip(*rows, strict=True)]
    return "\n".join("".join(map(str.ljust, row, widths)).rstrip() for row in rows)


SHAPES = {
    "mapping": lambda down, hosts: {"ready": 9 - len(down), "down": down},
    "all hosts": lambda down, hosts: {host: down.get(host, "ok") for host in hosts},
    "records": lambda down, hosts: [
        {"diagnosis": why, "box": host, "temp": 50 + len(down)} for host, why in down.items()
    ][::-1],
    "nested": lambda down, hosts: {
        "racks": {"r-1": {"machines": {h: {"health": {"detail": w}} for h, w in down.items()}}}
    },
    "by cause": lambda down, hosts: {"problems": {why: [host] for host, why in down.items()}},
    "pairs": lambda down, hosts: {"bad": list(down.items())},
    "alerts": lambda down, hosts: [
        {"fingerprint": f"{len(why):016x}", "labels": {"alertname": "Fault", "instance": host}, "summary": why}
        for host, why in down.items()
    ],
    "tickets": lambda down, hosts: [
        {"id": f"INC-{len(why)}", "title": f"{why} on {host}"} for host, why in down.items()
    ],
    "kubectl": lambda down, hosts: aligned(
        ("NAME", "STATUS", "AGE", "REASON"),
        *((h, "NotReady" if h in down else "Ready", f"{len(down)}d", down.get(h, "<none>")) for h in hosts),
    ),
    "sinfo": lambda down, hosts: aligned(
        ("REASON", "USER", "NODELIST"), *((w, "root", h) for h, w in down.items()), gap=1
    ),
    "csv": lambda down, hosts: (
        "\ufeffserver,state,note\r\n" + "".join(f'{h},drained,"{w}"\r\n' for h, w in down.items())
    ),
    "markdown": lambda down, hosts: (
        "| Machine | Problem |\n|---|---|\n" + "".join(f"| {h} | {w} |\n" for h, w in down.items())
    ),
    "yaml": lambda down, hosts: "unhealthy:\n" + "".join(f"  - host: {h}\n    why: {w}\n" for h, w in down.items()),
    "json lines": lambda down, hosts: "\n".join(json.dumps({"node": h, "error": w}) for h, w in down.items()),
    "prometheus": lambda down, hosts: "".join(f'fault{{instance="{h}",reason="{w}"}} 1\n' for h, w in down.items()),
    "log": lambda down, hosts: "\n".join(
        f"2026-03-02T09:00:0{len(w) % 9}Z ERROR {h} went down: {w}" for h, w in down.items()
    ),
    "node list": lambda down, hosts: {
        "items": [
            {
                "metadata": {"name": h, "uid": f"{len(w):032x}"},
                "status": {"conditions": [{"type": "Ready", "status": "False", "message": w}]},
            }
            for h, w in down.items()
        ]
    },
    "active alerts": lambda down, hosts: [
        {"labels": {"alertname": "Probe", "instance": h}, "summary": w, "status": {"state": "active"}}
        for h, w in down.items()
    ],
    "members": lambda down, hosts: {"groups": [{"cause": w, "hosts": [h]} for h, w in down.items()][::-1]},
    "incidents": lambda down, hosts: [{"id": f"INC-{len(w)}", "title": w, "hosts": [h]} for h, w in down.items()],
    "columns": lambda down, hosts: {"hosts": list(down), "reasons": list(down.values())},
    "headings": lambda down, hosts: "".join(f"## {w}\n- {h}\n" for h, w in down.items()),
    "scontrol": lambda down, hosts: "\n".join(
        f'NodeName="{h}" Arch=x86_64\n   State=DOWN+DRAIN Weight=1\n   Reason={w}\n' for h, w in down.items()
    ),
    "syslog": lambda down, hosts: "\n".join(
        f"Mar  2 09:00:0{len(w) % 9} mgmt01 probe[22]: marking {h} unhealthy, reason: {w}" for h, w in down.items()
    ),
    "prose": lambda down, hosts: "Out of service: " + ", ".join(f"{h} ({w})" for h, w in down.items()) + ".",
}
HOSTS = [
    ("h-1", "h-17", "h-170"),
    ("10.0.0.1", "10.0.0.17", "10.0.0.2"),
    ("a1.dc.example.org", "a17.dc.example.org", "a2.dc.example.org"),
    ("brave-otter", "calm-heron", "shy-lynx"),
    ("athena", "hermes", "zeus"),
    ("Server 1", "Server 17", "Server 2"),
]


@pytest.mark.parametrize("hosts", HOSTS, ids=lambda hosts: hosts[1])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_fault_begins_and_ends_for_its_own_host_alone(shape, hosts):
    def snapshot(down):
        seen = SHAPES[shape](down, hosts)
        return parse(seen if isinstance(seen, str) else json.dumps(seen))

    def troubles(states):
        own = [each for each in states if each.health is Health.TROUBLED and each.name in hosts]
        return [(each.name, "GPU Lost" in " ".join(each.parts)) for each in own]

    one, two = snapshot({hosts[0]: "Link Down"}), snapshot({hosts[0]: "Link Down", hosts[1]: "GPU Lost"})

    assert [troubles(each) for each in transitions(one, two)] == [[], [(hosts[1], True)]]
    assert [troubles(each) for each in transitions(two, one)] == [[(hosts[1], True)], []]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Is h-17 up? Not h-1.", ["h-17", "h-1"]),
        ("see src/app/billing.py:12, and tests/test_a.py::test_b", ["src/app/billing.py", "tests/test_a.py::test_b"]),
        ("job 1234 and PR #56 took 90s, 3 times, on 2026-03-02 at 09:00", ["job 1234", "PR #56"]),
        ("a P2P link, e.g. the 2nd 10-minute sha256 run, is read-only", []),
        ("请重启gpu-17吧", ["gpu-17"]),
    ],
)
def test_names_are_found_in_text(text, found):
    assert [each.name for each in names.mentions(text)] == found


def test_a_name_stands_only_for_its_own_thing():
    assert names.agree("billing.py", "src/billing.py") and names.agree("a1", "a1.dc.example.org")
    for one, other in [
        ("h-1", "h-17"),
        ("a/billing.py", "b/billing.py"),
        ("ling.py", "billing.py"),
        ("job 1", "order 1"),
    ]:
        assert not names.agree(one, other)
