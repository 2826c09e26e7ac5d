"""The fitted model: its effects, tests, apparent performance and whatever the data chose."""
