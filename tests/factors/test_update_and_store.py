import dataclasses
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import garch_panel, planted_panel, prices_of

import tailfactors as tail
from tailfactors.factors.store import archive

RETURNS = garch_panel(700, 12)[0]
MODEL = tail.fit(RETURNS.iloc[:600], n_factors=2)
EQUAL = pd.Series(1 / 12, RETURNS.columns)


def test_an_update_keeps_the_factors_and_is_the_same_in_any_number_of_steps():
    at_once, daily = MODEL.update(RETURNS.iloc[600:620]), MODEL
    for date in RETURNS.index[600:620]:
        daily = daily.update(RETURNS.loc[date])
    pd.testing.assert_frame_equal(at_once.factor_weights, MODEL.factor_weights)
    np.testing.assert_allclose(
        at_once.factor_returns, RETURNS.iloc[:620] @ MODEL.factor_weights, atol=1e-14
    )
    np.testing.assert_allclose(daily.covariance(), at_once.covariance(), rtol=1e-6)
    assert len(MODEL.returns) == 600


def after(move):
    day = pd.DataFrame(move, RETURNS.index[[600]], RETURNS.columns)
    return tail.forecast_risk(MODEL.update(day), EQUAL).volatility


def test_a_fall_raises_risk_more_than_a_rise():
    assert after(-0.05) > 1.3 * after(0.05)
    assert after(0.0001) < tail.forecast_risk(MODEL, EQUAL).volatility


def test_a_bad_tick_after_the_fit_is_corrected_once_it_reverses():
    later = RETURNS.iloc[600:605].copy()
    clean = MODEL.update(later).covariance().iloc[0, 0]
    later.iloc[1:3, 0] = [0.6, -0.375]
    with pytest.warns(tail.TailFactorsWarning, match="Corrected 2 returns"):
        model = MODEL.update(later.iloc[:2]).update(later.iloc[2:])
    assert model.covariance().iloc[0, 0] == pytest.approx(clean, rel=0.15)
    kept = MODEL.update(later, keep=[("S000", date) for date in later.index[1:3]])
    assert kept.observed.missing is None


def test_an_asset_that_stops_after_the_fit_loses_its_weight():
    with pytest.warns(tail.TailFactorsWarning, match="S003"):
        model = MODEL.update(RETURNS.iloc[600:].drop(columns="S003"))
    weights = tail.kelly(model, sizing="long-run")
    assert weights["S003"] == 0
    assert (RETURNS @ weights).std() * np.sqrt(252) == pytest.approx(0.10)


def test_known_periods_are_never_counted_twice():
    with pytest.raises(tail.DataError, match="already runs to"):
        MODEL.update(RETURNS.iloc[590:])
    assert MODEL.update(RETURNS, skip_known=True).returns.equals(RETURNS)
    with pytest.raises(tail.DataError, match="look like prices"):
        MODEL.update(RETURNS.iloc[[600]] + 40)
    with pytest.raises(tail.DataError, match="holds simple returns"):
        MODEL.update(RETURNS.iloc[600:] * 100)


def ragged_model():
    returns = (
        planted_panel(300, 10).returns.tz_localize("Asia/Tokyo").rename(columns={"S000": "Nestlé"})
    )
    returns.iloc[:50, 1], returns.iloc[-70:, 2], returns.iloc[100, 3] = np.nan, np.nan, 9.0
    first = tail.fit(returns.iloc[:200], n_factors=2)
    return tail.fit(returns.iloc[:280], previous=first).update(returns.iloc[280:])


SKIPPED = ("origin", "panel", "bad_prices", "summary", "notices", "saved_dynamics")


def assert_same(ours, theirs, skipped=SKIPPED):
    if isinstance(ours, pd.DataFrame):
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True, check_freq=False)
    elif isinstance(ours, pd.Series):
        pd.testing.assert_series_equal(ours, theirs, check_exact=True)
    elif dataclasses.is_dataclass(ours):
        for name in {field.name for field in dataclasses.fields(ours)} - set(skipped):
            assert_same(getattr(ours, name), getattr(theirs, name))
    else:
        assert np.all(ours == theirs)


def model_of_a_file(folder):
    prices = prices_of(RETURNS.iloc[:200]).resample("D").asfreq()
    prices["COIN"] = 100 * np.exp(np.random.default_rng(0).normal(0, 0.03, len(prices)).cumsum())
    prices.to_csv(folder / "prices.csv")
    day = RETURNS.index[50]
    panel = tail.read_panel(folder / "prices.csv", splits={("S001", day): 1.1})
    panel = panel.changed(adjusted=frozenset({"S002"}), delistings={"S003": RETURNS.index[199]})
    matrix = panel.returns.corr()
    return tail.fit(panel, n_factors=2, keep=[("S000", day)], matrix=matrix)


@pytest.mark.parametrize(
    "build",
    [
        lambda _: MODEL,
        lambda _: ragged_model(),
        model_of_a_file,
        lambda _: tail.fit(np.log1p(RETURNS.to_numpy()), method="pca", kind="log"),
    ],
)
def test_a_round_trip_is_exact(build, tmp_path):
    model = build(tmp_path)
    tail.save_model(model, tmp_path / "model")
    loaded = tail.load_model(tmp_path / "model")
    assert_same(model, loaded)
    assert model.covariance().equals(loaded.covariance())
    assert tail.simulate(model, 20).equals(tail.simulate(loaded, 20))


def test_a_saved_models_forecast_needs_no_fitting(tmp_path, monkeypatch):
    model = ragged_model()
    tail.save_model(model, tmp_path / "model")
    for name in (
        "own_levels.fit_garch",
        "market_levels.fit_garch",
        "fitting.Markets.among",
        "fitting.correlation_shrinkage",
        "fitting.Spreads.among",
        "dynamics.signal_rows",
    ):
        monkeypatch.setattr(f"tailfactors.factors.volatility.{name}", None)
    assert tail.load_model(tmp_path / "model").covariance().equals(model.covariance())


def test_a_version_1_file_still_opens_whole():
    model = tail.load_model(Path(__file__).parent / "model_version_1.npz")
    source = planted_panel(130, 20, 2, noise=0.2).returns
    source.iloc[:20, 1] = np.nan
    np.testing.assert_allclose(model.returns, source, atol=1e-15)
    assert len(model.origin.returns) == 120
    assert list(model.factors) == ["IC1", "IC2"]
    np.testing.assert_allclose(
        (source @ model.factor_weights).iloc[20:], model.factor_returns.iloc[20:], atol=1e-12
    )
    assert model.convergence.converged
    assert model.selection.n_factors == 2
    assert np.sqrt(np.diag(model.covariance())) == pytest.approx(source.std().to_numpy(), rel=0.4)


def test_a_version_1_file_keeps_what_was_vouched_for_and_frees_its_bill():
    model = tail.load_model(Path(__file__).parent / "model_version_1_ragged.npz")
    assert str(model.returns.index.tz) == "Asia/Tokyo" and model.settings.kind == "log"
    assert model.left_out.to_dict() == {"S002": "no longer trading"}
    assert model.investable[4] and not model.in_factors[4]
    # Both jumps are too large to be real, and the user vouched for the one in S003.
    assert list(model.assets[model.panel.errors.columns]) == ["S001"]
    book = pd.Series(0.5, ["S000", "S005"])
    # The release that wrote the file gave this, from the same history and its own dynamics.
    assert tail.forecast_risk(model, book).volatility == pytest.approx(0.0179279, rel=0.15)
    later = pd.DataFrame(0.01, [model.returns.index[-1] + pd.offsets.BDay()], model.assets)
    assert len(model.update(later).returns) == len(model.returns) + 1


def test_a_version_1_model_with_a_coin_moves_to_the_stocks_calendar():
    with pytest.warns(tail.TailFactorsWarning, match="counts weekends"):
        old = tail.load_model(Path(__file__).parent / "model_version_1_coin.npz")
    new, fresh = old.update(), tail.fit(old.returns, n_factors=1)
    assert (old.periods_per_year, new.periods_per_year) == (365, 252)
    ours, right = (tail.forecast_risk(each, {"S000": 0.5, "S001": 0.5}) for each in (new, fresh))
    assert ours.volatility == pytest.approx(right.volatility, rel=0.02)


def rewritten(path, change, compression=zipfile.ZIP_STORED):
    with np.load(path) as saved:
        arrays = dict(saved)
    manifest = json.loads(arrays["manifest"].tobytes())
    change(manifest, arrays)
    arrays["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    with zipfile.ZipFile(path, "w", compression) as file:
        for name, array in arrays.items():
            np.save(buffer := io.BytesIO(), array, allow_pickle=True)
            file.writestr(f"{name}.npy", buffer.getvalue())


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "No such file"),
        (lambda path: path.write_bytes(b""), "truncated"),
        (lambda path: path.write_bytes(path.read_bytes()[:-200]), "truncated"),
        (flip_a_byte, "damaged"),
        (lambda path: rewritten(path, lambda m, a: a.update(means=a["means"] * 2)), "altered"),
        (lambda path: rewritten(path, lambda m, a: m["model"]["factors"].reverse()), "altered"),
        (lambda path: rewritten(path, lambda m, a: a.update(means=np.array([print]))), "damaged"),
        (
            lambda path: rewritten(path, lambda m, a: m.update(version=archive.VERSION + 1)),
            "newer.*upgrade",
        ),
        (
            lambda path: rewritten(
                path, lambda m, a: a.update(x=np.zeros(10**6)), zipfile.ZIP_DEFLATED
            ),
            "unpacks to more",
        ),
    ],
)
def test_a_bad_file_gets_a_clear_error(damage, message, tmp_path):
    tail.save_model(MODEL, path := tmp_path / "model.npz")
    damage(path)
    with pytest.raises(tail.ModelFileError, match=message):
        tail.load_model(path)


def test_an_oversized_file_is_refused(tmp_path, monkeypatch):
    tail.save_model(MODEL, path := tmp_path / "model.npz")
    monkeypatch.setattr(archive, "LARGEST_FILE", 1000)
    with pytest.raises(tail.ModelFileError, match="too large"):
        tail.load_model(path)


def test_an_interrupted_save_leaves_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "model.npz").write_text("old")

    def interrupt(file, **_):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tail.save_model(MODEL, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_version_2_file_still_opens_whole():
    model = tail.load_model(Path(__file__).parent / "model_version_2.npz")
    assert (len(model.origin.returns), len(model.returns)) == (120, 130)
    assert list(model.panel.splits.values()) == [1.1] and model.settings.matrix == "gerber"
    assert model.history.last_prices["S000"].value == pytest.approx(
        100 * (1 + model.returns["S000"]).prod()
    )
    # The code that wrote the file gave this. It had no markets, so the dynamics are fitted afresh.
    assert tail.forecast_risk(model, {"S000": 1}).volatility == pytest.approx(0.0128512, rel=0.03)


def test_a_version_3_file_still_opens_whole():
    model = tail.load_model(Path(__file__).parent / "model_version_3.npz")
    assert (len(model.origin.returns), len(model.returns)) == (250, 260)
    assert model.markets.to_list() == [0, 0, 0, 0, 1, 1, 1, 1, 0]
    # The code that wrote the file gave these: one asset, across two markets, and against its twin.
    for short, volatility in (({}, 0.0165624), ({"B0": -1}, 0.020631), ({"TWIN": -1}, 1.15317e-4)):
        forecast = tail.forecast_risk(model, {"S000": 1} | short)
        assert forecast.volatility == pytest.approx(volatility, rel=1e-3)
