"""From a file to a typed, prepared data set."""
