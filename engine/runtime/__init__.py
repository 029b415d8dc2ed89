"""Real runtimes in a child process: samples, calibration, verification, comparison."""
