"""What a release offered keeps working: a line of surface.txt is never changed or removed, only added."""

from pathlib import Path

from tests.contract.surface import surface


def test_the_public_surface_is_the_recorded_one():
    recorded = set(Path(__file__).with_name("surface.txt").read_text("utf-8").splitlines())
    offered = set(surface())
    assert sorted(recorded - offered) == [], "these would break programs that use them"
    assert sorted(offered - recorded) == [], "these are new: record them if they are meant to be kept for ever"
