#!/usr/bin/env python3
"""Checks a Docket export without Docket, by the format in storage.md.

usage: verify_export.py FILE [POSITION:HASH...]
"""

import base64
import hashlib
import json
import struct
import sys
from datetime import datetime, timedelta, timezone
from typing import Any, Iterable

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
TEXTS = ("aggregateType", "aggregateId", "eventType", "eventVersion", "subject", "metadata")


class Breach(Exception):
    def __init__(self, position: int, what: str) -> None:
        super().__init__(f"position {position}: {what}")


def microseconds(time: str) -> int:
    return (datetime.fromisoformat(time.replace("Z", "+00:00")) - EPOCH) // timedelta(microseconds=1)


def link(previous: bytes, event: dict[str, Any]) -> bytes:
    times = [microseconds(event[name]) for name in ("occurredAt", "recordedAt")]
    parts = [previous, struct.pack(">4q", event["position"], event["sequence"], *times)]
    for text in (event[name].encode() for name in TEXTS):
        parts += [struct.pack(">q", len(text)), text]
    # With any other length, bytes could be moved from the payload into the salt.
    (salt,) = struct.unpack("16s", bytes.fromhex(event["salt"]))
    parts.append(hashlib.sha256(salt + event["payload"].encode()).digest())
    return hashlib.sha256(b"".join(parts)).digest()


def verify(lines: Iterable[str], checkpoints: list[tuple[int, str]]) -> str:
    """Returns the checkpoint of the last event."""
    records = (json.loads(line) for line in lines if line.strip())
    position, previous, message, is_whole = 0, bytes(32), ("", ""), False
    try:
        head = next(records)["docket"]["head"]
        checkpoints = [*checkpoints, (head["position"], head["hash"])]
        for before, record in enumerate(records, 1):
            is_whole = record.get("end") == {"lines": before}
            if "message" in record:
                body = base64.b64decode(record["message"]["body"])
                message = ("message:" + record["message"]["id"], hashlib.sha256(body).hexdigest()[:32])
            elif "event" in record:
                event, metadata = record["event"], json.loads(record["event"]["metadata"])
                previous = link(previous, event)
                if event["position"] != position + 1 or event["hash"] != previous.hex():
                    raise Breach(position + 1, "the event was changed, removed, inserted or moved")
                position += 1
                if "digest" in metadata and (metadata["cause"], metadata["digest"]) != message:
                    raise Breach(position, "the message that it came from was changed or removed")
                if any(at == position and kept != previous.hex() for at, kept in checkpoints):
                    raise Breach(position, "it differs from the checkpoint, so the chain was rewritten here or earlier")
                if position > head["position"]:
                    raise Breach(position, "the event was added past the log's head")
    except (KeyError, TypeError, ValueError, StopIteration, struct.error) as error:
        raise Breach(position + 1, f"the export cannot be read: {error!r}") from error
    if any(at > position for at, _ in checkpoints):
        raise Breach(position + 1, "the events from here on were cut off")
    if not is_whole:
        raise ValueError("the export has lost lines")
    return f"{position}:{previous.hex()}"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        checkpoints = [(int(at), kept.lower()) for at, kept in (given.strip().split(":") for given in sys.argv[2:])]
        with open(sys.argv[1], encoding="utf-8-sig") as lines:
            print(f"intact, up to checkpoint {verify(lines, checkpoints)}")
    except (Breach, OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
