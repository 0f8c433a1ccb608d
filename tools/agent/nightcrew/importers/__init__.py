"""The importers read the task files of people and of other tools into the model."""
