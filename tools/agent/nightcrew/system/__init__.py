"""This layer deals with the machine: git, processes, files and stop signals."""
