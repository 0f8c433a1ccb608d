"""The store keeps the state in git: transactions, file formats, and keeping the person's checkout in step."""
