"""The minimum of a goal over a region, at a cost that is linear in the number of assets."""
