"""One formula's constants and their errors, with no search. Importing its modules loads scipy."""
