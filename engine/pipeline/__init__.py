"""One request from model to file: phases, trials, tuning and delivery."""
