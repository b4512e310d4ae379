"""What the worker runs. Nothing else may call it: hostile bytes can crash the parser."""

from roster_audit.code.reading import read_dependency, read_file
from roster_audit.code.results import Result


def parse_file(name: str, data: bytes, own: bool) -> Result:
    return (read_file if own else read_dependency)(name, data)
