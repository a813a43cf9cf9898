def validate(cases):
    return [True] * len(cases)
