"""`prognosa self-test`: whether this installation works, and gives the numbers that R gives."""
