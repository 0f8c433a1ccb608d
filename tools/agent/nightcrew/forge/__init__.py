"""Forgejo, Gitea and GitHub behind one interface."""
