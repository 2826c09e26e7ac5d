"""One module per analysis: its options, `compute` and `present`."""
