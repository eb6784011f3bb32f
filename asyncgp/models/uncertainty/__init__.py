"""How sure a fit is: the errors of its constants, intervals for new rows, and the range in which those hold."""
