"""This package puts Forgejo, Gitea and GitHub behind one interface."""
