"""One JSON object a line on stderr. No request's content is ever handed to it."""

import json
import logging
import traceback
from datetime import UTC, datetime

_logger = logging.getLogger("placebits")


def log(event: str, level: int = logging.INFO, /, **fields: object) -> None:
    _logger.log(level, event, extra={"fields": fields})


def log_bug(failure: BaseException, **fields: object) -> None:
    log("internal error", logging.ERROR, **fields, **_whereabouts(failure))


def log_as_json(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    # gRPC reports as an error each reply that comes after its caller has gone.
    logging.getLogger("grpc._cython.cygrpc").addFilter(
        lambda record: not (record.exc_info and "ExecuteBatchError" in str(record.exc_info[0]))
    )
    _logger.setLevel(level.upper())


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            "pid": record.process,
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line |= _whereabouts(record.exc_info[1])
        return json.dumps(line, default=str)


def _whereabouts(failure: BaseException) -> dict[str, object]:
    """An exception without its text, which may quote a position."""
    frames = traceback.extract_tb(failure.__traceback__)
    stack = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
    return {"exception": type(failure).__name__, "stack": stack}
