"""Who was in an index on a given day."""

import datetime

import pandas as pd


def members_on(membership: pd.DataFrame, date: str | datetime.date) -> pd.Index:
    """The assets with a spell that has started and not ended. The end date is the first day out."""
    moment = pd.Timestamp(date).tz_localize(None)
    is_in = (membership["start"] <= moment) & ~(membership["end"] <= moment)
    return pd.Index(membership.loc[is_in, "asset"].unique(), name="asset")
