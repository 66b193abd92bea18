import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def market_data():
    """The folder of real market data; tests that need it skip where it is absent."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("TAILFACTORS_DATA", default))
    if not folder.is_dir():
        pytest.skip("no market data: set TAILFACTORS_DATA to its folder")
    return folder.resolve()


@pytest.fixture(scope="session", params=["2007_2009", "2010_2012", "2013_2015", "2016_2018"])
def bucket_file(request, market_data):
    return market_data / "sp500" / f"{request.param}.parquet"
