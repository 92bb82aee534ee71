"""Signs reviewers' statements, as the manual's page on formats specifies."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from weir.errors import InvalidInput

_SECRET_LABEL = "ed25519-secret:"


def _hash(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=32).digest()


def _load(file: str | None) -> Ed25519PrivateKey:
    if not file:
        raise InvalidInput("no file is named for your signing key", "invalid", "set WEIR_KEY")
    try:
        text = Path(file).read_text("utf-8-sig").strip().lower()
        if not text.startswith(_SECRET_LABEL):
            raise ValueError(f"it does not start with '{_SECRET_LABEL}'")
        return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(text[len(_SECRET_LABEL) :]))
    except (OSError, ValueError) as error:
        message, hint = f"{file} is no secret key: {error}", "make one with: weir key create"
        raise InvalidInput(message, "invalid", hint) from error


def sign_approval(key_file: str | None, catalog_id: str, statement: Mapping[str, str]) -> str:
    key = _load(key_file)
    key_id = _hash(key.public_key().public_bytes_raw())
    payload = json.dumps(statement, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    message = b"weir approval\0" + key_id + bytes.fromhex(catalog_id) + payload.encode()
    return key.sign(_hash(message)).hex()
