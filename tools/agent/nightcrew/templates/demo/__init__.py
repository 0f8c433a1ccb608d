"""This package holds the demo's sample project, and the scripted agent that works on it."""
