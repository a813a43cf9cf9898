def summarise(job, part, frames):
    return {}
