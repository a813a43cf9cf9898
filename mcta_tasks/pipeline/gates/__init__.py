"""The gate after each step: Polars reduces a table to a summary, and Great Expectations judges that."""
