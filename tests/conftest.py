import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def real_data():
    """Public data sets, which are not part of the project."""
    folder = Path(os.environ.get("FIELDTRAITS_TEST_DATA") or ROOT.parent / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("the real data sets are absent; set FIELDTRAITS_TEST_DATA")
    return folder
