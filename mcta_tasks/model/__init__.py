"""Pure functions over arrays: no files, clock or environment."""
