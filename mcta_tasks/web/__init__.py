"""The HTTP API, and the pages that `mcta serve` and the Airflow plugin share."""
