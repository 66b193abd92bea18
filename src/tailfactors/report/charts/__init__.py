"""Charts as data, and their drawing on a page or in matplotlib."""
