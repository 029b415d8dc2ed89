"""What runs in the child process. Importing these modules loads numpy and little else."""
