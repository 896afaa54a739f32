"""The command line. Each module parses one command, calls its feature, prints and sets the exit code."""
