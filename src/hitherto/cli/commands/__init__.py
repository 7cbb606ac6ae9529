"""The subcommands, one module for each topic. Each is a thin layer over the Python API."""
