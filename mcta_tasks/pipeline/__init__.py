"""The steps, their gates, and what runs them."""
