import importlib
import os
from pathlib import Path

import pytest

import fieldtraits

# Under its real path, the checkout shares its compiled kernels with the engine that QGIS runs.
fieldtraits.__path__ = [str(Path(fieldtraits.__file__).resolve().parent)]

HOME = Path(os.environ.get("FIELDTRAITS_HOME") or Path.home() / ".cache" / "fieldtraits-dev")
os.environ["NUMBA_CACHE_DIR"] = str(
    HOME / "kernels" / importlib.import_module("fieldtraits.engine.worker").kernel_version()
)


@pytest.fixture(autouse=True)
def _log_everything(caplog):
    caplog.set_level("INFO", "fieldtraits")


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    from fieldtraits.engine.example.trial import example_trial

    folder = tmp_path_factory.mktemp("example")
    example_trial(folder, genotypes=6, replicates=2, flights=3, seed=3)
    return folder
