"""Experiments: what each arm's listeners did, and what that shows."""
