"""State in git: transactions, file formats, and keeping the checkout in step."""
