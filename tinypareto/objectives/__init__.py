"""What is optimised: one package for each task, and the Pareto logic that ranks results."""
