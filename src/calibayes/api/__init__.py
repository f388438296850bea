"""One module per public call: check the input, call the numerics, wrap the result."""
