"""The docstrings of the public names are the manual's reference: run their examples.

Each has `tail`, `np`, `pd`, `returns`, `model` and the file `prices.csv`, as docs/api.md says.
"""

import doctest
import inspect
import re

import numpy as np
import pandas as pd
import pytest
from planted import planted_panel, prices_of

import tailfactors as tail

PUBLIC = {name: getattr(tail, name) for name in tail.__all__ if not name.startswith("_")}
WITH_EXAMPLES = [name for name, each in PUBLIC.items() if ">>>" in (inspect.getdoc(each) or "")]


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    returns = planted_panel(n_periods=1100).returns
    prices_of(returns).to_csv(folder / "prices.csv")
    return folder, {
        "tail": tail,
        "np": np,
        "pd": pd,
        "returns": returns,
        "model": tail.fit(returns),
    }


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_example_runs_as_shown(name, given, monkeypatch):
    folder, names = given
    monkeypatch.chdir(folder)
    example = doctest.DocTestParser().get_doctest(
        inspect.getdoc(PUBLIC[name]), dict(names), name, None, 0
    )
    report = []
    failed, _ = doctest.DocTestRunner().run(example, out=report.append)
    assert not failed, "".join(report)


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isfunction(PUBLIC[name])])
def test_a_function_gives_its_arguments_its_result_and_an_example(name):
    text, signature = inspect.getdoc(PUBLIC[name]), inspect.signature(PUBLIC[name])
    arguments = text.partition("\nArgs:\n")[2].partition("\n\n")[0]
    described = re.findall(r"\w+", " ".join(re.findall(r"^    ([\w*][^:\n]*):", arguments, re.M)))
    assert [each for each in signature.parameters if each not in described] == []
    assert "\nReturns:\n" in text or signature.return_annotation is None
    assert ">>>" in text and "+SKIP" not in text
