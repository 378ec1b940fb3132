"""What a wheel and a source archive hold. Other tests run the checkout, and would miss a gap."""

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

from tests.support.git import git
from tests.support.needs import REPOSITORY


def packed_by(builder):
    return {file.distribution_path for file in builder(str(REPOSITORY)).recurse_included_files()}


@pytest.fixture
def tracked():
    if not (REPOSITORY / ".git").exists():
        pytest.skip("needs a git checkout")
    files = git(REPOSITORY, "ls-files", "evalsite", "runners").splitlines()
    return {file for file in files if (REPOSITORY / file).exists()}


def test_the_wheel_holds_every_tracked_file_of_the_packages(tracked):
    # hatchling leaves out whatever .gitignore matches, even a tracked file.
    packed = packed_by(WheelBuilder)
    assert tracked - packed == set()
    assert {file.split("/")[0] for file in packed} == {"evalsite", "runners"}


def test_the_source_archive_holds_the_packages_and_not_the_repositorys_board(tracked):
    packed = packed_by(SdistBuilder)
    assert tracked - packed == set()
    assert {file.split("/")[0] for file in packed}.isdisjoint(
        {"results.db", "evalsite.toml", "site"}
    )
