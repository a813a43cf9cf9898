"""What people read for our own models. Their ids stay in `--models` and the JSON, and rivals go by theirs."""

SERVED = "default"
MODEL_NAMES = {SERVED: "Served lists", "mcta": "Cascade alone", "mcta_paper": "Paper preset"}
