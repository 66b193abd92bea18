import openpyxl
import pandas as pd
import pytest

from tailfactors.data.holdings.reader import read_holdings
from tailfactors.data.membership import members_on
from tailfactors.data.output import csv_text
from tailfactors.data.side_tables import read_groups, read_membership, read_series
from tailfactors.errors import TailFactorsError, TailFactorsWarning


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "side.csv").write_text(text, encoding="utf-8")
        return tmp_path / "side.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "asset,weight\nNA,0.75\n0700,0.25\n",
        "NA,0.75\n0700,0.25\n",
        ",0\nNA,0.75\n0700,0.25\n",
        ",weight\nNA,0.75\n0700,0.25\n",
        "weight,ticker\n75%,NA\n25 %,0700\n",
        "asset,held,weight,trade\nNA,0,0.75,0.75\n0700,1,0.25,-0.75\n",
        "Fund X\nAs of,2020-01-31\n\nName;Ticker;Price;Weight (%)\nN;NA;9;75,0\nT;0700;8;25\n",
        "Ticker,Weight\nNA,75\n0700,25\nTotal,100\nSource: made up\n",
        'Symbol,Shares,Market Value\nNA,3,"$7,500.00"\n0700,9,"$1,000"\n0700,1,"$1,500"\n',
        "Ticker,Return,Market value\nNA,0.1,7500\n0700,0.3,2500\n",
        "Ticker,Shares,Market value\n,lots,USD\nNA,1,7500\n0700,3,2500\n",
        "Ticker,NA,0700\nWeight,0.75,0.25\n",
    ],
)
def test_holdings_as_people_write_them(text, saved):
    assert read_holdings(saved(text)).to_dict() == {"NA": 0.75, "0700": 0.25}


def test_our_own_csv_reads_back_exactly(saved, tmp_path):
    names = ["=1+1", "-X", "@a", "<b>x", "Nestlé", "SUM", "A, B", "Total", "#1"]
    weights = pd.Series([(-1) ** n / (n + 3) for n in range(len(names))], names, name="weight")
    table = weights.rename_axis("asset").to_frame()
    table.to_parquet(tmp_path / "side.parquet")
    for path in (saved(csv_text(table)), tmp_path / "side.parquet"):
        assert read_series(path).to_dict() == weights.to_dict()


def test_a_series_is_not_rescaled_and_blanks_are_reported(saved):
    path = saved("ticker,low,high\nA,100,300\nB,,-50\nC,n/a,1\n")
    with pytest.warns(TailFactorsWarning, match="left out B, C"):
        assert read_series(path, "low").to_dict() == {"A": 100}
    assert read_series(path, "High").to_dict() == {"A": 300, "B": -50, "C": 1}


@pytest.mark.parametrize(
    "text",
    [
        "NA,Banks\nX,Oil\n",
        "Ticker,Kind\nNA,Banks\nX,Oil",
        "Symbol,Name,Sector\nNA,n,Banks\nX,x,Oil",
    ],
)
def test_groups_stay_text(text, saved):
    assert read_groups(saved(text)).to_dict() == {"NA": "Banks", "X": "Oil"}


def test_membership_spells(saved):
    spells = read_membership(
        saved("Symbol,From,To\nNA,13/01/2000,01/02/2005\nNA,01/02/2010,\nB,01/02/2005,9999-12-31\n")
    )
    assert list(spells) == ["asset", "start", "end"]
    assert spells["end"].isna().tolist() == [False, True, True]
    days = ("2000-01-12", "2005-01-31", "2005-02-01", "2020-01-01")
    assert [list(members_on(spells, day)) for day in days] == [[], ["NA"], ["B"], ["NA", "B"]]


def test_real_membership_matches_pandas(market_data):
    path = market_data / "sp500_membership.csv"
    expected = pd.read_csv(path, parse_dates=[1, 2], keep_default_na=False, na_values=[""])
    assert read_membership(path).to_numpy().tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_series, "ticker,x,y\nA,1,2\n", "cannot tell which of"),
        (read_series, "ticker,weight\nA,1\nA,2\n", "lists A more than once"),
        (read_series, "ticker,weight\nA,1\nB,lots\n", "line 3, column 'weight': 'lots'"),
        (read_series, "ticker,weight\nA,inf\n", "line 2: the value is infinite"),
        (read_series, "ticker,weight\nA,0,5\nB,1\n", "line 2: column 3 has a value but no name"),
        (read_series, "ticker,weight\nA,0.5\n,0.3\nB,0.2\n", "line 3 has no ticker"),
        (read_series, "ticker,weight\n", "has no rows"),
        (read_series, "ticker,weight,expected return\nA,1,0.05\n", "cannot tell which of"),
        (read_holdings, "ticker,return\nA,0.05\n", "is not a size"),
        (
            read_membership,
            "ticker,start,left,checked\nA,2001-01-01,2002-01-01,2020-01-01\n",
            "needs columns named",
        ),
        (read_holdings, "ticker,shares\nA,100\n", "give weights or market values"),
        (read_holdings, "ticker,amount\nA,5000\nB,-4900\n", "the capital is unknown"),
        (read_membership, "ticker,start,end\nA,2020-01-01,2019-01-01\n", "ends before it starts"),
        (read_membership, "ticker,sector\nA,Banks\n", "needs columns named ticker, start and end"),
    ],
)
def test_bad_side_tables_name_the_cause(read, text, cause, saved):
    with pytest.raises(TailFactorsError, match=cause):
        read(saved(text))


def workbook(folder, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(folder / "side.xlsx")
    return folder / "side.xlsx"


def test_cells_that_a_spreadsheet_shows_as_percents_are_not_divided_again(tmp_path):
    for sizes in ((0.75, 0.25), (75, 25)):
        path = workbook(tmp_path, ("Ticker", "Weight (%)"), *zip("AB", sizes, strict=True))
        assert read_holdings(path).to_dict() == {"A": 0.75, "B": 0.25}
    with pytest.raises(TailFactorsError, match="shows 0\\.05 as 5%"):
        read_series(workbook(tmp_path, ("Ticker", "Return (%)"), ("A", 0.05), ("B", 0.07)))
    path = workbook(tmp_path, ("Ticker", "Return (%)"), ("A", 5), ("B", 0.5))
    assert read_series(path).to_dict() == {"A": 0.05, "B": 0.005}


@pytest.mark.parametrize(
    "text",
    [
        "Ticker,Side,Weight\nA,Long,1.5\nB,Short,0.5\n",
        "Ticker,L/S,Market value\nA,L,1500\nB,S,500\n",
        "Ticker,Book,Weight\nA,LONG,150%\nB,SHORT,-50%\n",
    ],
)
def test_a_short_side_makes_a_size_negative(text, saved):
    assert read_holdings(saved(text)).to_dict() == {"A": 1.5, "B": -0.5}


def test_a_capital_divides_the_amounts(saved):
    path = saved("Ticker,Weight,Market value\nA,0.6,3\nB,-0.4,-2\nA,0.2,1\n")
    assert read_holdings(path, capital=8).to_dict() == {"A": 0.5, "B": -0.25}
    with pytest.raises(TailFactorsError, match="percents, not amounts"):
        read_holdings(saved("A,75%\nB,25%\n"), capital=8)


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("Ticker,Market value\nA,1.2\nB,0.8\n", "as weights, which sum to 200%"),
        ("Ticker,Weight (%)\nA,0.75\nB,0.25\n", "only 1.00% gross"),
    ],
)
def test_a_doubtful_scale_is_stated(text, notice, saved):
    with pytest.warns(TailFactorsWarning, match=notice):
        read_holdings(saved(text))


def test_an_option_that_would_do_nothing_is_refused(saved):
    with pytest.raises(TailFactorsError, match="not 'values'"):
        read_series(saved("A,5\nB,7\n"), values="percent")


@pytest.mark.parametrize(
    "text",
    [
        "Ticker,Weight\nA,0.6\nB,0.4\n",
        "Ticker,Target weight\nA,60\nB,40\n",
        "A,0.6\nB,0.4\n",
        "A,60\nB,40\n",
        "Ticker,Exposure\nA,1.3\nB,-1.3\n",
    ],
)
def test_a_capital_is_refused_for_weights(text, saved):
    with pytest.raises(TailFactorsError, match=r"holds weights.*leave out the capital"):
        read_holdings(saved(text), capital=1e6)


@pytest.mark.parametrize(
    "rows",
    [
        "A,9,6000\nB,5,3000\nCash,--,1000\nAccount Total,--,10000",
        "A,9,6000\nB,5,3000\nCash,--,1000\nNet assets,,10000",
        "A,9,6000\nB,5,3000\nCash,--,1000\nYHTEENSÄ,,10001",
        "Portfolio,,10000\nA,9,6000\nB,5,3000\nCash,,1000",
        "A,9,6000\nB,5,3000\nEquities,,9000\nCash,,1000\nTotal cash,,1000\nNet worth,,10000",
        "A,9,6000\nB,5,3000\nTotal,14,9000\nCash,1,1000\nTotal,1,1000\nTotal,15,10000",
        "A,9,0.6\nB,5,0.3\nCash,1,0.1\nALL,15,1",
        "A,9,740.76\nB,5,370.38\nCash,1,123.46\nNAV,15,1234.6",
    ],
)
def test_a_total_is_never_a_holding(rows, saved):
    with pytest.warns(TailFactorsWarning, match="as totals"):
        held = read_holdings(saved(f"Symbol,Quantity,Market value\n{rows}\n"))
    assert held.to_dict() == pytest.approx({"A": 0.6, "B": 0.3})


@pytest.mark.parametrize("half", ["C,1", "Cash,", "SUM,1", "Vanguard Total Bond,1"])
@pytest.mark.parametrize("unit", [0.1, 10, 1000])
def test_half_of_the_book_is_no_total(half, unit, saved):
    names = ("Alpha Co", "Beta Co") if " " in half else "AB"
    rows = f"{names[0]},1,{3 * unit:g}\n{names[1]},1,{2 * unit:g}\n{half},{5 * unit:g}\n"
    held = read_holdings(saved(f"Symbol,Quantity,Market value\n{rows}"))
    assert held.tolist() == pytest.approx([0.3, 0.2] if half == "Cash," else [0.3, 0.2, 0.5])
