import sys
from importlib import import_module

import pytest

from tailfactors.errors import MissingExtraError


@pytest.mark.parametrize(
    ("library", "extra"), [("sklearn", "scikit-learn"), ("skfolio", "skfolio")]
)
def test_importing_without_the_library_says_how_to_install_it(library, extra, monkeypatch):
    for name in [library, *(name for name in sys.modules if name.startswith(f"{library}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"tailfactors.adapters.{library}", raising=False)
    with pytest.raises(MissingExtraError, match=rf"pip install .*\[{extra}\]"):
        import_module(f"tailfactors.adapters.{library}")
