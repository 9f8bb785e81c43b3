import pytest
from support.exports import lines, whatsapp


def test_a_flag_beats_the_environment_which_beats_the_file(quoth, home, tmp_path, monkeypatch):
    home.mkdir()
    (home / "config.toml").write_text('timezone = "Asia/Tokyo"\nmax_file_size = "2MB"\nspace = "filed"')
    listed = quoth.json("config", "--space", "flagged")["settings"]
    assert {
        name: (listed[name]["value"], listed[name]["origin"])
        for name in ("space", "timezone", "max_file_size", "tool_output")
    } == {
        "space": ("flagged", "--space"),
        "timezone": ("UTC", "QUOTH_TIMEZONE"),
        "max_file_size": (2_000_000, str(home / "config.toml")),
        "tool_output": (False, "default"),
    }
    monkeypatch.delenv("QUOTH_TIMEZONE")
    path = whatsapp(tmp_path, lines(1))
    assert quoth.json("import", path, "--dry-run", "--timezone", "+02:00")["timezone"] == "UTC+02:00"
    assert quoth.json("import", path, "--unlinked")["timezone"] == "Asia/Tokyo"
    assert quoth.records()[0]["space"] == "filed"


def test_the_machines_zone_is_the_default(quoth, monkeypatch):
    monkeypatch.delenv("QUOTH_TIMEZONE")
    monkeypatch.setenv("TZ", "America/Lima")
    assert '"value": "America/Lima"' in quoth.process("config", "--json").out


@pytest.fixture
def set_tz(monkeypatch):
    def set_tz(value):
        monkeypatch.delenv("QUOTH_TIMEZONE")
        monkeypatch.setenv("TZ", value)
        # tzlocal keeps the first zone that it found.
        monkeypatch.setattr("tzlocal.unix._cache_tz", None)

    return set_tz


@pytest.mark.parametrize(
    ("rule", "january", "july"),
    [
        ("CET-1CEST,M3.5.0,M10.5.0/3", "11:00", "10:00"),
        ("AEST-10AEDT,M10.1.0,M4.1.0/3", "01:00", "02:00"),
        ("<+0530>-5:30", "06:30", "06:30"),
        ("UTC0", "12:00", "12:00"),
    ],
)
def test_a_rule_in_tz_keeps_its_summer_time(quoth, set_tz, tmp_path, rule, january, july):
    set_tz(rule)
    (tmp_path / "chat.txt").write_text("15/01/2024, 12:00 - Ana: Snow\n15/07/2024, 12:00 - Ben: Sun\n")
    quoth("import", tmp_path / "chat.txt", "--unlinked")
    assert [record["time"][11:16] for record in quoth.records()] == [january, july]


@pytest.mark.parametrize("name", ["Europe/Berln", "Berlin", "CET-1CEST,M13.5.0,M10.5.0", "/no/such/file"])
def test_an_unknown_tz_is_refused_unless_a_zone_is_given(quoth, set_tz, tmp_path, name):
    set_tz(name)
    path = whatsapp(tmp_path, lines(1))
    assert f"TZ is {name!r}" in quoth("import", path, "--unlinked", status=2).err
    assert quoth.json("import", path, "--unlinked", "--timezone", "UTC")["added"] == 1


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ('timezone = "Mars/Olympus"', "timezone"),
        ("max_file_size = -1", "max_file_size"),
        ('tool_output = "perhaps"', "tool_output"),
        ('space = "a b"', "space"),
        ('rooms = ["a"]', "rooms"),
        ("time_zone = 1", "time_zone"),
        ("= broken", "not valid TOML"),
    ],
)
def test_an_impossible_value_is_refused_by_name(quoth, home, line, named):
    home.mkdir()
    (home / "config.toml").write_text(line)
    error = quoth("config", status=2).err
    assert named in error and "config.toml" in error


def test_an_impossible_variable_or_flag_is_refused_by_name(quoth, tmp_path, monkeypatch):
    assert "--date-order" in quoth("import", tmp_path, "--date-order", "dym", status=2).err
    assert "cannot name a space" in quoth("status", "--space", "../x", status=2).err
    monkeypatch.setenv("QUOTH_MAX_FILE_SIZE", "lots")
    assert "QUOTH_MAX_FILE_SIZE" in quoth("status", status=2).err


def test_a_password_in_the_models_address_is_not_printed(quoth, monkeypatch):
    monkeypatch.setenv("QUOTH_LLM_URL", "http://ana:hunter2@localhost:8080/v1")
    for out in (quoth("config").out, quoth("config", "--json").out):
        assert "localhost:8080" in out and "hunter2" not in out


def test_without_tz_the_zone_is_the_one_that_localtime_links_to(quoth, tmp_path, monkeypatch):
    monkeypatch.delenv("QUOTH_TIMEZONE")
    monkeypatch.delenv("TZ", raising=False)
    (tmp_path / "localtime").symlink_to("../usr/share/zoneinfo/Asia/Tokyo")
    monkeypatch.setattr("quoth.core.zones._LOCALTIME", tmp_path / "localtime")
    assert quoth.json("config")["settings"]["timezone"]["value"] == "Asia/Tokyo"
