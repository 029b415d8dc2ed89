"""From YAML files to a checked rule set, with source positions."""
