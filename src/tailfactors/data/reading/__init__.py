"""The inside of `read` and `side_tables`: from a user's files to numbers by date and asset."""
