"""Candidates, the ranker, and the rules that turn scores into lists."""
