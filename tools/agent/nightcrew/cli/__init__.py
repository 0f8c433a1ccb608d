"""This package is the command line. It only parses and renders, with one module for each command."""
