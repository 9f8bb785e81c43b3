import socket
import sys

import pytest
from support.web_server import started


@pytest.mark.slow
def test_a_killed_servers_upload_is_removed_by_the_next_and_tokens_are_never_written(quoth, home):
    def uploads():
        return sorted(path.name for path in home.glob("uploads/*/*/*"))

    with started(quoth) as (_, site):
        assert site.upload(("first.txt", b"Ana: hello")).status == 303
        with started(quoth) as (_, other):
            assert other.upload(("second.txt", b"Ben: hello")).status == 303
            assert uploads() == ["first.txt", "second.txt"]
    assert uploads() == ["first.txt", "second.txt"]

    with started(quoth) as (process, site):
        assert uploads() == []
        site.upload(("third.txt", b"Cho: hello"))
        site.request("GET", f"/nowhere?token={site.keys.token}", headers={"Host": "elsewhere.invalid"})
        process.terminate()
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (0, "")
    assert site.keys.token not in err and "Traceback" not in err
    assert list(home.glob("uploads/*")) == []


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "memory.example"])
def test_another_address_needs_the_flag(quoth, host):
    assert "--allow-remote" in quoth("serve", "--host", host, status=2).err


@pytest.mark.parametrize("url", ["memory.example", "https://memory.example/quoth", "ftp://memory.example", "https://"])
def test_the_public_address_must_be_an_origin(quoth, url):
    assert "with no path" in quoth("serve", "--public-url", url, status=2).err


def test_a_port_in_use_is_named(quoth):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in quoth("serve", "--port", taken.getsockname()[1], status=2).err


def test_without_the_extra_it_says_what_to_install(quoth, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    assert 'pip install ".[web]"' in quoth("serve", status=2).err
