"""The stored sign-ins: one file of mode 0600 for each provider."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote

from pydantic import Field

from nub_lsp.config.places import logins_folder
from nub_lsp.core.errors import StorageError, UsageError
from nub_lsp.core.record import Record
from nub_lsp.platform.locks import exclusive_lock
from nub_lsp.platform.secret_files import write_secret

_LOCK_SECONDS = 60.0  # longer than a renewal can take


class Renewal(Record):
    """What it takes to renew a token that expires."""

    issuer: str
    token_endpoint: str
    client_id: str
    refresh_token: str = Field(repr=False)
    expires_at: float


class Login(Record):
    """A key or an access token, and the one server that may be sent it."""

    origin: str
    key: str = Field(repr=False)
    grant: Renewal | None = None


class Registration(Record):
    """How OpenAI knows this installation. It outlasts a logout."""

    host_id: str
    client_id: str | None = None


def read_login(name: str) -> Login | None:
    """Return None only where there is no sign-in, so that a damaged one leads to no other key."""
    path = _login_path(name)
    try:
        return Login.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError):  # the error's own text would quote the file
        raise UsageError(f"cannot read the sign-in in {path}; run `nub login {name}`") from None


def write_login(name: str, login: Login) -> None:
    write_secret(_login_path(name), login.model_dump_json().encode())


def remove_login(name: str) -> None:
    _login_path(name).unlink(missing_ok=True)


def read_registration() -> Registration | None:
    with suppress(OSError, ValueError):  # a lost one only means registering again
        return Registration.model_validate_json((logins_folder() / "registration").read_bytes())
    return None


def write_registration(registration: Registration) -> None:
    write_secret(logins_folder() / "registration", registration.model_dump_json().encode())


def signed_in() -> list[str]:
    """List the providers that have a stored sign-in."""
    return sorted(unquote(path.stem) for path in logins_folder().glob("*.json"))


def stored_secrets() -> Iterator[str]:
    for name in signed_in():
        with suppress(UsageError):
            if login := read_login(name):
                yield login.key
                if login.grant:
                    yield login.grant.refresh_token


@contextmanager
def changing(name: str) -> Iterator[None]:
    """Take turns with other nubs. Every write happens inside this, and in a thread, as it waits."""
    folder = logins_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with exclusive_lock(_login_path(name).with_suffix(".lock"), _LOCK_SECONDS):
            yield
    except OSError as error:
        problem = error.strerror or error
        raise StorageError(f"cannot change the sign-in in {folder}: {problem}") from None


def _login_path(name: str) -> Path:
    return logins_folder() / f"{quote(name, safe='')}.json"
