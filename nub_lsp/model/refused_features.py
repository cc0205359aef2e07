"""What one model on one endpoint has refused, and the file that keeps it between runs."""

import hashlib
import json
import logging
import os
import shutil
from pathlib import Path

from pydantic import Field

from nub_lsp.config.endpoint import ApiName
from nub_lsp.config.places import state_home
from nub_lsp.core.errors import StorageError
from nub_lsp.core.record import Record


class RefusedFeatures(Record):
    """How requests differ from the usual ones. Excluded fields are not stored."""

    api: ApiName | None = None
    cap_name: str | None = None
    max_output: int | None = None
    needs_cap: bool = False
    alternating_roles: bool = False
    short_ids: bool = False
    fields: frozenset[str] = frozenset()
    tools: frozenset[str] = frozenset()  # digests, so a tool whose schema changes is tried anew

    affordable_output: int | None = Field(default=None, exclude=True)
    images: frozenset[int] = Field(default=frozenset(), exclude=True)
    reasoning: frozenset[str] = Field(default=frozenset(), exclude=True)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:16]


def file_for(*identity: object) -> Path:
    return _folder() / f"{digest(*identity)}.json"


def load(path: Path) -> RefusedFeatures:
    """Read the file. If it is missing or damaged, nub simply learns again."""
    try:
        return RefusedFeatures.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        return RefusedFeatures()


def save(path: Path, refused: RefusedFeatures) -> None:
    scratch = path.with_suffix(f".{os.getpid()}")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        scratch.write_bytes(refused.model_dump_json().encode())
        scratch.replace(path)
    except OSError as error:  # the next run pays one more refusal, which is no reason to stop
        logging.getLogger(__name__).info("cannot write %s: %s", path, error)


def forget_all() -> None:
    try:
        shutil.rmtree(_folder())
    except FileNotFoundError:
        pass
    except OSError as error:
        raise StorageError(f"cannot delete {_folder()}: {error.strerror}") from None


def _folder() -> Path:
    return state_home() / "refusals"
