"""This module finds out why a remote refused some work: for what it holds, or for a reason that all work shares.

A hook may say anything, so harmless pushes decide wherever they can. The remote's words settle only what is left.
"""

import logging
import re
from dataclasses import dataclass

from nightcrew.config.settings import CommitSettings
from nightcrew.errors import NightcrewError
from nightcrew.model import branch_names, layout
from nightcrew.model.commit_messages import DEFAULT_PREFIX, SKIP_CI
from nightcrew.store.committer import Committer
from nightcrew.system.git.remote import ContentRefused, Move, Refused, Remote, Unreachable

PROTECTED = (
    f'For a protected branch, set landing = "pull_request" and state_branch = "nightcrew/state" in {layout.CONFIG}.'
)

_ABOUT_CONTENT = re.compile(
    r"push protection|\bGH001\b|\bsecrets?\b (?:was |were )?(?:found|detected|scanning)|contains? (?:an? )?secret"
    r"|large files?|too (?:large|big)|size limit|exceeds .*size|\b(?:HTTP|error:) 413",
    re.I,
)
_ABOUT_SIGN_OFF = re.compile(r"sign(?:ed)?[- ]?off(?:-by)?|\bDCO\b|certificate of origin", re.I)
_ABOUT_SIGNATURE = re.compile(r"signature|\b(?:un)?signed\b|\bsigning\b|\bgpg|unverified", re.I)
_ABOUT_MESSAGE = re.compile(r"conventional|commitlint|commit[- ](?:message|msg|title)|\bsubject", re.I)
_ABOUT_AUTHOR = re.compile(r"\b(?:author|committer)\b|e-?mail", re.I)
_PROBE_SUBJECT = "check that the remote takes a push"

_log = logging.getLogger(__name__)


def with_advice(refusal: Refused, rules: CommitSettings, *, is_about_message: bool = False) -> Refused:
    """Return a refusal that holds for all work, with the keys of the config that would help."""
    words = refusal.words
    table = f"under [commits] in {layout.CONFIG}"
    advice = []
    wants_sign_off = _ABOUT_SIGN_OFF.search(words) and not rules.sign_off
    if wants_sign_off:
        advice.append(f"For a Signed-off-by line, set sign_off = true {table}.")
    if _ABOUT_SIGNATURE.search(_ABOUT_SIGN_OFF.sub("", words)):
        if rules.sign:
            advice.append(
                "The forge must know the key, as one of the committer's. In CI, bot_email names that account."
            )
        else:
            advice.append(f"For signed commits, set sign = true {table}.")
    if is_about_message or _ABOUT_MESSAGE.search(words):
        advice.append(f'For a rule on subjects, set state_prefix {table}, as in state_prefix = "chore(nightcrew): ".')
    if _ABOUT_AUTHOR.search(words):
        advice.append("For a rule on authors, set bot_name and bot_email.")
    if not advice:
        advice = [PROTECTED, "For a rule on commits, see sign, sign_off and state_prefix under [commits]."]
    elif re.search("protected|pull request", words, re.I):
        advice.append(PROTECTED)
    return Refused(refusal.problem, words=words, advice=" ".join(advice))


@dataclass(frozen=True)
class RefusedWork:
    """This is a commit of an agent's work that a remote refused. Each method returns the error that says why."""

    remote: Remote
    committer: Committer
    commit: str
    refusal: Refused

    def on_state_branch(self, branch: str, *, took_state: bool) -> Refused | None:
        """Explain the refusal on a branch that holds the state too. None means that the branch has moved since.

        `took_state` says whether the remote has taken a push to that branch from this process.
        """
        if took_state and self._sounds_like_content:
            return self._for_content()
        # The branch may have been protected since the claim. One more state commit, with nothing in it, tells.
        try:
            if not self._push(Move(branch, self._parent, self._empty_commit())):
                return None
        except Refused:
            return self._for_all_work()
        if self._has_default_prefix and (_ABOUT_MESSAGE.search(self.refusal.words) or self._refuses_message()):
            return self._for_message()
        return self._for_content()

    def on_code_branch(self) -> Refused:
        """Explain the refusal on a branch that gets nothing but work, so that only other branches can be tried."""
        if self._sounds_like_content:
            # What the remote takes for a secret is not offered to it again.
            return self._for_content()
        if not self._takes(self._message_alone()):
            return self._after_message_was_refused()
        files = self.remote.repository.edits(self._parent, self.commit)
        if self._takes(self.committer.own_commit(self._parent, files, _PROBE_SUBJECT)):
            return self._for_all_work()
        return self._for_content()

    def on_work_branch(self) -> Refused:
        """Explain the refusal of a new branch for kept work or for a pull request."""
        if self._takes(self._message_alone()):
            return self._for_content()
        return self._after_message_was_refused()

    @property
    def _parent(self) -> str:
        return str(self.remote.repository.resolve(f"{self.commit}^"))

    @property
    def _sounds_like_content(self) -> bool:
        return bool(_ABOUT_CONTENT.search(self.refusal.words))

    @property
    def _has_default_prefix(self) -> bool:
        return self.committer.rules.state_prefix == DEFAULT_PREFIX

    def _for_content(self) -> Refused:
        return ContentRefused(self.refusal.problem, words=self.refusal.words)

    def _for_all_work(self) -> Refused:
        return with_advice(self.refusal, self.committer.rules)

    def _for_message(self) -> Refused:
        """Blame the config while a key of it can help. With a prefix set, only the agent can mend its message."""
        if self._has_default_prefix and not self._sounds_like_content:
            return with_advice(self.refusal, self.committer.rules, is_about_message=True)
        problem = f"{self.refusal.problem} It refuses the commit's message, which is commit_subject and summary."
        return ContentRefused(problem, words=self.refusal.words)

    def _after_message_was_refused(self) -> Refused:
        return self._for_message() if self._takes(self._empty_commit()) else self._for_all_work()

    def _refuses_message(self) -> bool:
        return not self._takes(self._message_alone()) and self._takes(self._empty_commit())

    def _empty_commit(self) -> str:
        return self.committer.own_commit(self._parent, {}, _PROBE_SUBJECT)

    def _message_alone(self) -> str:
        """Write a commit that has the work's message and none of its changes."""
        subject, _, body = self.remote.repository.message(self.commit).partition("\n\n")
        lines = [line for line in body.splitlines() if not line.startswith("Signed-off-by: ")]
        return self.committer.commit(self._parent, {}, "\n".join([subject, "", SKIP_CI, "", *lines]))

    def _takes(self, commit: str) -> bool:
        """Say whether the remote takes a commit on a throwaway branch, which is deleted at once."""
        existing = [name for _, name in self.remote.branches(branch_names.COMMON_START)]
        branch = branch_names.free_work_branch("probe", commit, existing)
        if branch is None:
            return False
        try:
            is_taken = self._push(Move(branch, None, commit))
        except Refused as error:
            _log.debug("The probe was refused: %s", error)
            return False
        try:
            self.remote.push([Move(branch, commit, "")])
        except NightcrewError as error:
            _log.debug("%s is left on the remote: %s", branch, error)
        if not is_taken:
            raise Unreachable(self.refusal.problem, advice="It then stopped answering. Try again later.")
        return True

    def _push(self, move: Move) -> bool:
        with self.remote.repository.handed_over([move.new], known=[self._parent]):
            return self.remote.push([move])
