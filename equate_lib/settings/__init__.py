"""One table of options, for Python, the command line, YAML and notebooks."""
