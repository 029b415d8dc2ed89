"""The edit step: changes made on purpose, whose result is the job's float model."""
