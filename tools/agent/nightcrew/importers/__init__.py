"""Other tools' and people's task files, read into the model."""
