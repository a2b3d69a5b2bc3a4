def computed_by_trec_eval(*a, **k):
    raise NotImplementedError
