Figures = dict


def figures_of(job):
    return {}
