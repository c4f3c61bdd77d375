import os
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from placebits_core.extras import has_extra

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

collect_ignore = [] if has_extra("sfm") else ["cloud/test_structure.py"]


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    """One folder for a whole run, however many processes pytest spreads it over."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def private_cache(run_folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLACEBITS_CACHE", str(run_folder / "cache"))
        yield


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real photos and traces are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def city():
    from placebits_sim.city import TINY_CITY, cached_city

    return cached_city(TINY_CITY)


@pytest.fixture(scope="session")
def index(city, run_folder):
    """The tiny city in two regions, with every codec. Copy it before changing it."""
    from placebits_cloud.building.build import build_index
    from placebits_cloud.building.options import BuildOptions
    from placebits_cloud.index.index import Index
    from placebits_cloud.learn.registry import installed_methods

    folder = run_folder / "tiny.index"
    with FileLock(run_folder / "tiny.lock"):
        if not (folder / "manifest.json").exists():
            build_index(city.manifest, folder, BuildOptions(list(installed_methods()), regions=2))
    return Index.open(folder)
