def review(db, run, version):
    return []
