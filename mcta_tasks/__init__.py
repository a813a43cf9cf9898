"""mcta: daily music recommendations from listening logs."""
