"""A doctest is an example in documentation that a test runner runs. It is a test, and the prose around it is not."""
