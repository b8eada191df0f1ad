"""Log lines that are an event's name, a sentence and named values, as text or as JSON."""

import json
import logging
from datetime import UTC, datetime

log = logging.getLogger("jostle")


def note(level: int, event: str, sentence: str, **values: str | int) -> None:
    """What players typed goes in `values`, which are always quoted, never in `sentence`."""
    if log.isEnabledFor(level):
        details = "".join(f" {name}={value!r}" for name, value in values.items())
        extra = {"event": event, "sentence": sentence, "values": values}
        log.log(level, "%s%s", sentence, details, extra=extra)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": getattr(record, "event", "log"),
            "message": getattr(record, "sentence", None) or record.getMessage(),
            **getattr(record, "values", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


def configure(level: str, as_json: bool) -> None:
    handler = logging.StreamHandler()
    text = logging.Formatter("%(levelname)s: %(message)s")
    handler.setFormatter(JsonFormatter() if as_json else text)
    logging.basicConfig(handlers=[handler])
    log.setLevel(level.upper())
