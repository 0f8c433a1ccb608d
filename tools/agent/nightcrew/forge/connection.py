"""This module opens a connection to the forge at an address."""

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
    """Yield the forge, and close the connection afterwards. `sleep` does the waiting between tries."""
    if not (address.token.isascii() and address.token.isprintable()):
        raise ForgeError("The forge token holds characters that no token has. Copy it again.")
    forge_class = GitHub if address.is_github else Forgejo
    forge = forge_class(address, secrets, sleep)
    with closing(forge.api):
        yield forge
