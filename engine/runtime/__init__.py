"""Real runtimes in a child process: calibration, verification, scoring and timing."""
