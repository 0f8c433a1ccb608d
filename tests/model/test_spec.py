"""Which parts of a spec are still to be written."""

import pytest

from nightcrew.model.spec import Spec
from support.repo import SAMPLES


@pytest.mark.skipif(not SAMPLES.exists(), reason="no samples")
def test_the_template_of_long_run_agent_counts_as_unfilled():
    template = (SAMPLES / "tasks/lra-2.0.0/specs/feature_002.md").read_text()
    missing = [message.partition(":")[0] for message in Spec.read(template).missing()]
    assert missing == ["meta", "description", "design", "steps", "test cases", "acceptance criteria"]
