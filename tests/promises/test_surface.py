"""A program written against a release keeps working."""

from promises import answers, surface
from support.commands import commands


def test_the_public_surface_is_its_snapshot(tmp_path, capsys):
    promised, present = surface.promised(), surface.present(tmp_path, capsys)
    assert sorted(promised - present) == [], "released programs may rely on these"
    assert sorted(present - promised) == [], "if these are to be kept for good, add them with `make promises`"


def test_the_snapshot_has_the_json_of_every_command():
    shown = {line.partition(" gives ")[0] for line in surface.promised() if " gives " in line}
    assert {path for path, _ in commands()} - shown == answers.WITHOUT_JSON
