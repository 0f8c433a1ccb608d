"""The forge at an address."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from nightcrew.config.forge import Address
from nightcrew.errors import ForgeError
from nightcrew.forge.forge import Forge
from nightcrew.forge.forgejo import Forgejo
from nightcrew.forge.github import GitHub
from nightcrew.model.secrets import Secrets


@contextmanager
def connect(address: Address, secrets: Secrets, sleep: Callable[[float], None] = time.sleep) -> Iterator[Forge]:
    if not (address.token.isascii() and address.token.isprintable()):
        raise ForgeError("The forge token holds characters that no token has. Copy it again.")
    forge = (GitHub if address.is_github else Forgejo)(address, secrets, sleep)
    with closing(forge.api):
        try:
            yield forge
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError) as error:
            # A proxy's sign-in page, or another kind of server at that address.
            raise ForgeError(f"{address.api} did not answer as a forge does ({error!r}).") from error
