"""What every other layer shares: input spaces, ensembles of runs, errors and files."""
