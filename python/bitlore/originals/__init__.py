"""The result files and the experiments of the five original programs."""
