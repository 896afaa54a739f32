"""A file changes whole or not at all."""

import stat

import pytest

from gapwatch.core.files.writing import replacing


def test_a_failed_write_leaves_the_file_and_no_draft(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError("The disk is full")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_replaced_file_keeps_its_permissions_and_its_draft_is_private(tmp_path):
    (path := tmp_path / "file").write_text("old")
    path.chmod(0o640)
    with replacing(path) as draft:
        draft.write_text("new")
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o640)
