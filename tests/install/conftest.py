"""One fresh clone, built as a user would. POSTERN_CLONE names one that has been made already."""

import os
import shutil
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from commands import run
from support.postern import REPOSITORY
from support.programs import unprivileged_directory
from support.receiver import Receiver


@contextmanager
def scratch_folder(name):
    """An ordinary user may enter it, unlike pytest's own."""
    folder = unprivileged_directory(name)
    folder.chmod(0o755)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def clone():
    if given := os.environ.get("POSTERN_CLONE"):
        yield Path(given)
        return
    with scratch_folder("clone") as folder:
        run("git", "clone", REPOSITORY.as_uri(), folder / "postern")
        yield folder / "postern"


@pytest.fixture(scope="session")
def installed(clone):
    """The prefix of a `make install`, staged under DESTDIR."""
    with scratch_folder("stage") as stage:
        run("make", "-C", clone, "install", "PREFIX=/opt/postern", f"DESTDIR={stage}")
        yield stage / "opt/postern"


@pytest.fixture(scope="session")
def package(clone):
    run("make", "-C", clone, "package")
    (path,) = (clone / "build").glob("postern_*.deb")
    with scratch_folder("package") as folder:
        yield Path(shutil.copy(path, folder))


@pytest.fixture
def without_clone(clone):
    hidden = clone.rename(clone.with_name("hidden"))
    yield
    hidden.rename(clone)


@pytest.fixture
def home():
    with scratch_folder("home") as folder:
        yield folder


@pytest.fixture
def receiver():
    with closing(Receiver()) as receiver:
        yield receiver
