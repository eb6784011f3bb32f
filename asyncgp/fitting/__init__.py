"""One formula's constants and their errors, with no search, and the forms that users give. The solvers load scipy."""
