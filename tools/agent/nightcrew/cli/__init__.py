"""The command line: parsing and rendering only. One file for each command, loaded when it is used."""
