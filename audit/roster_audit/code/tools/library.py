"""Library calls that only pass on or rearrange what they are given."""

from collections.abc import Callable, Sequence

from roster_audit.code.flow import folding, values
from roster_audit.code.flow.syntax import words
from roster_audit.code.tools.model import Function, Lazy, Outside, Record, Value

Evaluate = Callable[[Lazy | None], Value]

# Compilers' helpers among them, which the file defines itself.
_UNCHANGED = words("""freeze seal promisify dedent cleandoc outdent stripIndent partial wraps list
    tuple sorted dict __importStar __importDefault __toESM __toCommonJS""")
_SAME_OWNER = words("""filter sort flat slice trim trimStart trimEnd strip lstrip rstrip bind
    copy""")


def folded(
    value: Evaluate, owner: Value, name: str, target: Value, arguments: Sequence[Lazy]
) -> Value:
    """Raises LookupError for any other call."""
    is_own = isinstance(target, Function | Record)
    if name in _UNCHANGED and arguments and (name[:2] == "__" or not is_own):
        return value(arguments[0])
    if is_own:
        raise LookupError
    if name in _SAME_OWNER and isinstance(owner, str | list | Function):
        return owner
    if name in ("values", "entries", "items", "keys"):
        return _listed(name, value(arguments[0]) if arguments else owner)
    if name == "Map" and arguments and isinstance(pairs := value(arguments[0]), list):
        rows = [row for row in map(value, pairs) if isinstance(row, list) and len(row) == 2]
        return Record({key: x for at, x in rows if isinstance(key := value(at), str)})
    if isinstance(owner, str | list):
        fold, given = folding.METHODS[name], [owner]
    else:
        fold, given = folding.FUNCTIONS[target.name if isinstance(target, Outside) else ""], []
    given += map(value, arguments)
    if not given or not (result := fold([_exact(value, one) for one in given])).texts:
        raise LookupError
    if result.items is not None:
        return [Lazy(item.constant, "") for item in result.items]
    if not (known := [one for one in result.texts if one.strip(values.HOLE)]):
        raise LookupError
    return known[0].replace(values.HOLE, values.HOLE * 2).replace(_SEAL, values.HOLE)


# Keeps the holes that are named apart from those that folding makes.
_SEAL = "\ufff9"


def _exact(value: Evaluate, one: Value, depth: int = 1) -> values.Value:
    if isinstance(one, str):
        return values.text(one.replace(values.HOLE, _SEAL))
    if isinstance(one, int):
        return values.number(one)
    if isinstance(one, list) and depth:
        return values.listing([_exact(value, value(item), 0) for item in one])
    if isinstance(one, Record) and depth:
        return values.table(
            {str(key): _exact(value, value(x), 0) for key, x in one.members.items()}
        )
    return values.UNKNOWN


def _listed(name: str, table: Value) -> list[Lazy]:
    if not isinstance(table, Record):
        raise LookupError
    if name in ("keys", "values"):
        return [x if name == "values" else Lazy(key, "") for key, x in table.members.items()]
    return [x.at(["list", key, x.term]) for key, x in table.members.items()]
