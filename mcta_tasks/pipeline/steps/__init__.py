"""One module for each step: it reads named tables, calls the model, and returns its outputs in order."""
