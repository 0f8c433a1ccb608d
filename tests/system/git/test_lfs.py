"""Git LFS goes on working, although snapshots are taken in nightcrew's own git directory."""

import shutil

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")]


def test_large_files_are_checked_out_whole_and_land_as_pointers(repo):
    repo.git("remote", "set-url", "origin", repo.remote.as_uri())
    repo.git("lfs", "install")
    repo.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
    repo.commit({"web/old.bin": "old content\n"})
    repo.configure(web={"test": "grep -q content old.bin && { test ! -e new.bin || grep -q content new.bin; }"})
    repo.agent("sed s/old/new/ web/old.bin > web/new.bin")
    repo.add_tasks("Add a large file")

    repo("run")

    assert repo.file("web/new.bin").startswith("version https://git-lfs")
    assert (repo.clone("reader").root / "web/new.bin").read_text() == "new content\n"
