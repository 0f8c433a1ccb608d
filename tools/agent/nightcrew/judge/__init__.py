"""The judge decides whether work may land: by the policy, by the gates, and by what the work did to the tests."""
