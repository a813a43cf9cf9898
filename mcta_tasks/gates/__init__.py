"""The gate after each step: its tables are reduced to figures, and Great Expectations judges those."""
