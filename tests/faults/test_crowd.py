import subprocess
import sys

from support.hosts import Live, eventually

from faults.crowd import Crowd


def test_eight_users_at_once_lose_nothing_and_meet_no_lock(home):
    crowd = Crowd(home.parent, seed=1, seconds=5, import_size=2500).run()
    assert crowd.faults == []
    assert all(len(user.calls) >= 2 for user in crowd.users) and crowd.forgotten


def test_a_hook_that_is_too_slow_even_to_start_loses_no_turn(home, memory, tmp_path):
    live = Live("codex", tmp_path)
    live.say("Is it high tide?", "At noon.")
    script = (
        "import sys, time; from quoth.hooks import handlers; from quoth.__main__ import main\n"
        "handlers.handle = lambda *_: time.sleep(100); main()"
    )
    command = [sys.executable, "-c", script, "hook", "--home", home]
    subprocess.run(command, input=live.event("end"), text=True, capture_output=True, check=True)
    eventually((home / "spaces" / "default" / "last-job").exists)
    assert [record["text"] for record in memory.export()] == ["Is it high tide?", "At noon."]
    assert memory.agent().handoffs.latest()
