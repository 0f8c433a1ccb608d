"""The demo's sample project, and the scripted agent that works on it."""
