"""Props, characters and bodies that the tests, the figures and the benchmarks start from."""
