"""Helpers for the tests of `nightcrew test`."""


def results(repo, *args, code=0, **env):
    """Run `nightcrew test`, and return the result of each component that it tested."""
    components = repo("test", "--json", *args, code=code, **env).json["components"]
    return {component["name"]: component["result"] for component in components}


def pull_and_commit(repo, files):
    """Commit and push on top of what nightcrew has pushed. Return the commit."""
    repo.git("pull", "-q", "--rebase", "--autostash")
    repo.commit(files)
    return repo.git("rev-parse", "HEAD")
