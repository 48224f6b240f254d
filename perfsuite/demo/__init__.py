"""`perfsuite demo`: the whole product, run over a small history that it makes itself."""
