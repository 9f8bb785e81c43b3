"""The build backend refuses a Python for which a dependency that Quoth needs has no wheel."""

import sys
from pathlib import Path

import pytest
from hatchling.build import prepare_metadata_for_build_wheel


@pytest.mark.parametrize(
    ("platform", "tag", "has_rust", "advice"),
    [
        ("win-arm64", "win_arm64", False, "Use the x64 build"),
        ("win-arm64", "win_arm64", True, None),
        ("win-amd64", "win_amd64", False, None),
        ("linux-x86_64", "manylinux_2_28_x86_64", False, None),
        ("linux-x86_64", "musllinux_1_2_x86_64", True, "Use Python 3.15" if sys.version_info < (3, 15) else None),
    ],
)
def test_a_refusal_names_the_way_out(tmp_path, monkeypatch, platform, tag, has_rust, advice):
    monkeypatch.chdir(Path(__file__).parents[2])
    monkeypatch.setattr("sysconfig.get_platform", lambda: platform)
    monkeypatch.setattr("packaging.tags.platform_tags", lambda: [tag])
    monkeypatch.setattr("shutil.which", lambda name: name if has_rust else None)
    if advice:
        with pytest.raises(SystemExit, match=advice):
            prepare_metadata_for_build_wheel(str(tmp_path))
    else:
        assert (tmp_path / prepare_metadata_for_build_wheel(str(tmp_path)) / "METADATA").is_file()
