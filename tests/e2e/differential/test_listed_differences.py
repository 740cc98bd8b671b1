"""The page for people who are migrating lists what the comparison excuses, and nothing else."""

import re
from pathlib import Path

from support import twins
from support.postern import REPOSITORY


def test_the_page_and_the_comparison_have_the_same_differences():
    page = (REPOSITORY / "docs/migrating-from-outpost.md").read_text()
    section = re.search(r"(?ms)^## What differs$(.*?)^## ", page)[1]
    listed = set(re.findall(r"(?m)^\| (.+?) \|", section)) - {"Subject"}

    sources = [Path(twins.__file__), *Path(__file__).parent.glob("test_same_*.py")]
    code = "".join(source.read_text() for source in sources)
    subjects = re.findall(r'\b(?:Differs|other_status)\(\s*(?:"(.+?)")?', code)
    assert set(subjects) == listed
