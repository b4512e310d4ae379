"""Outline JavaScript and TypeScript, as written and as compilers and bundlers leave them."""

from tree_sitter import Node

from roster_audit.code.flow.syntax import parts, spelling, unescape
from roster_audit.code.tools.outline.builder import Builder, Scope, Term, field_text

_FUNCTIONS = ("arrow_function", "function_expression")
_LOOPS = ("forEach", "map", "flatMap")
_NAMES = ("identifier", "shorthand_property_identifier_pattern")


class JavaScript(Builder):
    def __init__(self, root: Node) -> None:
        super().__init__(root)
        self.top.names["exports"] = 0
        self.placed("object", root, [["...", ["ref", 0]]])

    def value(self, node: Node | None) -> Term:
        if node and node.type.endswith("function_declaration"):
            return self.on_arrow_function(node)
        return self.on_class(node) if node and "class_decl" in node.type else self.term(node)

    def on_string(self, node: Node) -> Term:
        return unescape(spelling(node)[1:-1])

    def on_template_string(self, node: Node) -> Term:
        pieces = [
            self.last(part) if part.type == "template_substitution" else unescape(spelling(part))
            for part in node.named_children
        ]
        return ["join", *pieces]

    def on_unary_expression(self, node: Node) -> Term:
        inner = self.last(node)
        return not inner if isinstance(inner, int) and field_text(node, "operator") == "!" else None

    def on_this(self, node: Node) -> Term:
        return self.named(node.type)

    on_super = on_this

    def on_as_expression(self, node: Node) -> Term:
        return self.term(node.named_child(0))

    on_satisfies_expression = on_as_expression

    def on_binary_expression(self, node: Node) -> Term:
        if (operator := field_text(node, "operator")) == "+":
            return self.sum(node)
        left = self.child(node, "left")
        with self.inside(node.child_by_field_name("right")):
            right = self.child(node, "right")
        if operator in ("||", "??"):
            return ["either", left, right]
        self.row(["list", left, *[right] * (operator != "&&")])
        return right if operator == "&&" else None

    def on_ternary_expression(self, node: Node) -> Term:
        self.child(node, "condition")
        with self.inside(node):
            return ["either", self.child(node, "consequence"), self.child(node, "alternative")]

    def on_member_expression(self, node: Node) -> Term:
        return ["get", self.child(node, "object"), self._key_of(node)]

    on_subscript_expression = on_member_expression

    def on_array(self, node: Node) -> Term:
        return ["list", *map(self.term, parts(node))]

    def on_spread_element(self, node: Node) -> Term:
        return ["spread", self.last(node)]

    def on_object(self, node: Node) -> Term:
        return self.placed("object", node, [self._entry(part) for part in parts(node)])

    def on_enum_declaration(self, node: Node) -> None:
        self.declare(field_text(node, "name"), self.child(node, "body"))

    on_enum_body = on_class_body = on_object

    def on_class(self, node: Node) -> Term:
        with self.inside():
            heritage = next((part for part in parts(node) if part.type == "class_heritage"), None)
            base = parts(heritage)[0] if parts(heritage) else None
            if base and base.type == "extends_clause":
                base = base.child_by_field_name("value")
            parent = self.declare("super", self.term(base))
            this = self.declare("this", ["ref", parent])
            self.rows[this].append(self.child(node, "body"))
        return self.placed("object", node, [["...", ["ref", this]]])

    def on_function_declaration(self, node: Node) -> None:
        self.define(field_text(node, "name"), node, self.scope)

    on_class_declaration = on_abstract_class_declaration = on_function_declaration
    on_generator_function_declaration = on_function_declaration

    def on_arrow_function(self, node: Node, first: Term = None, *, inline: bool = False) -> Term:
        """`first` is the first argument, where that is known. A string is another name for it."""
        rows: list[int] = []
        results: list[Term] = []
        head = [node.start_byte, node.start_point[0] + 1, node.end_byte, field_text(node, "name")]
        row = self.row(["function", *head, rows, results, "", []])
        lone, body = node.child_by_field_name("parameter"), node.child_by_field_name("body")
        with self.inside(None if inline else node, row):
            listed = [lone] if lone else parts(node.child_by_field_name("parameters"))
            for position, parameter in enumerate(listed):
                pattern = parameter.child_by_field_name("pattern") or parameter
                name = spelling(pattern.child_by_field_name("left") or pattern)[:40]
                default = self.child(parameter, "value") or self.child(parameter, "right")
                term = ["param", name, row, position, default]
                rows.append(self.row(first if isinstance(first, list) and not position else term))
                self._bind(pattern.child_by_field_name("left") or pattern, ["ref", rows[-1]])
                if isinstance(first, str) and not position:
                    self.scope.names[name] = first
            if (result := self.term(body)) and body and body.type != "statement_block":
                results.append(result)
        return ["ref", row]

    on_function_expression = on_generator_function = on_arrow_function

    def on_call_expression(self, node: Node) -> Term:
        target = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        while target and target.type in ("parenthesized_expression", "sequence_expression"):
            target = next(reversed(parts(target)), None)
        listed = node.child_by_field_name("arguments")
        given = [listed] if listed and listed.type == "template_string" else parts(listed)
        if not target:
            return None
        if target.type in _FUNCTIONS:
            callee = self.on_arrow_function(target, _enum_name(given), inline=True)
            return self.call(node, "", callee, list(map(self.term, given)))
        name = "" if target.named_child_count else spelling(target)
        name = field_text(target, "property") or name
        if name in ("require", "import", "__require") and given and given[0].type == "string":
            return ["import", self.term(given[0])]
        callee, first = self.term(target), None
        if name in _LOOPS and callee and callee[0] == "get":
            callee[1] = ["ref", self.row(callee[1])]
            first = ["each", callee[1]]
        arguments = [
            self.on_arrow_function(part, first, inline=name == "then")
            if part.type in _FUNCTIONS
            else self.term(part)
            for part in given
        ]
        call = self.call(node, name, callee, arguments)
        self._side_effects(name, given, arguments, call)
        return call

    on_new_expression = on_call_expression

    def on_assignment_expression(self, node: Node) -> Term:
        left, value = node.child_by_field_name("left"), ["ref", self.row(self.child(node, "right"))]
        if left and left.type == "identifier":
            self.assign(spelling(left), value, appends=field_text(node, "operator") == "+=")
        elif left and (owner := left.child_by_field_name("object")):
            if spelling(left) == "module.exports":
                self.rows[0].append(value)
            else:
                self.put(owner, self._key_of(left), value)
                self.term(owner)
        return value

    on_augmented_assignment_expression = on_assignment_expression

    def on_lexical_declaration(self, node: Node) -> None:
        scope = self.scope
        while node.type == "variable_declaration" and scope.parent:
            if scope.parent.function != scope.function:
                break
            scope = scope.parent
        for part in parts(node):
            name, value = part.child_by_field_name("name"), part.child_by_field_name("value")
            if name and name.type == "identifier":
                self.define(spelling(name), value, scope)
            else:
                self._bind(name, ["ref", self.row(self.term(value))], scope)

    on_variable_declaration = on_lexical_declaration

    def on_statement_block(self, node: Node) -> None:
        with self.inside():
            self.last(node)

    def on_catch_clause(self, node: Node) -> None:
        with self.inside(node):
            self._bind(node.child_by_field_name("parameter"), None)
            self.last(node)

    on_else_clause = on_switch_default = on_for_statement = on_catch_clause

    def on_for_in_statement(self, node: Node) -> None:
        each = ["ref", self.row(["each", self.child(node, "right")])]
        with self.loop(node):
            self._bind(node.child_by_field_name("left"), each)
            self.child(node, "body")

    def on_if_statement(self, node: Node) -> None:
        body = node.child_by_field_name("consequence") or node
        for test in parts(node.child_by_field_name("condition")):
            if field_text(test, "operator") in ("==", "==="):
                for side in parts(test):
                    self.branch(node, self.term(side), body)
            else:
                self.condition(test)
        with self.inside(body):
            self.child(node, "consequence")
        self.child(node, "alternative")

    def on_switch_case(self, node: Node) -> None:
        self.branch(node, self.child(node, "value"), node)
        with self.inside(node):
            for statement in node.children_by_field_name("body"):
                self.term(statement)

    def on_import_statement(self, node: Node) -> None:
        module = ["import", self.child(node, "source")]
        for part in (inner for clause in parts(node)[:1] for inner in parts(clause)):
            if part.type == "identifier":
                self.declare(spelling(part), ["get", module, "default"])
            for item in parts(part):
                name = field_text(item, "name")
                term = ["get", module, name] if name else module
                self.declare(field_text(item, "alias") or name or spelling(item), term)

    def on_export_statement(self, node: Node) -> None:
        source, entries = self.child(node, "source"), []
        if declaration := node.child_by_field_name("declaration"):
            self.term(declaration)
            names = [field_text(part, "name") for part in (declaration, *parts(declaration))]
            is_default = any(child.type == "default" for child in node.children)
            entries = [["default" if is_default else x, self.named(x)] for x in names if x]
        elif value := node.child_by_field_name("value"):
            entries = [["default", self.term(value)]]
        elif clause := next((part for part in parts(node) if "export" in part.type), None):
            for item in parts(clause):
                name = field_text(item, "name")
                outside = ["get", ["import", source], name] if name else ["import", source]
                alias = field_text(item, "alias") or name or spelling(item)
                entries.append([alias, outside if source else self.named(name)])
        elif source:
            entries = [["...", ["import", source]]]
        self.rows[0].append(self.placed("object", node, entries))

    def _side_effects(self, name: str, given: list[Node], terms: list[Term], call: Term) -> None:
        if name == "super":
            self.assign("this", call)
        elif name == "__exportStar" and terms:
            self.rows[0].append(terms[0])
        elif name == "defineProperty" and len(given) == 3:
            getter = self.call(given[2], "", ["get", terms[2], "get"], [])
            self.put(given[0], terms[1], getter)

    def _key_of(self, access: Node) -> Term:
        return field_text(access, "property") or self.child(access, "index")

    def _key(self, node: Node | None) -> Term:
        return spelling(node) if node and node.type.endswith("identifier") else self.term(node)

    def _entry(self, node: Node) -> list[Term]:
        if node.type == "spread_element":
            return ["...", self.last(node)]
        if node.type == "shorthand_property_identifier":
            return [spelling(node), self.named(spelling(node))]
        field = node.child_by_field_name
        if not (name := field("key") or field("name") or field("property")):
            return [None, self.term(node)]
        if node.type != "method_definition":
            return [self._key(name), self.child(node, "value")]
        method = self.on_arrow_function(node)
        is_getter = any(child.type == "get" for child in node.children)
        return [self._key(name), self.call(node, "", method, []) if is_getter else method]

    def _bind(self, pattern: Node | None, term: Term, scope: Scope | None = None) -> None:
        waiting = [(pattern, term)]
        while waiting and len(waiting) < 1000:
            node, term = waiting.pop()
            if node and node.type in _NAMES:
                self.declare(spelling(node), term, scope)
            elif node and node.type.endswith("assignment_pattern"):
                either = ["either", term, self.child(node, "right")]
                waiting.append((node.child_by_field_name("left"), ["ref", self.row(either)]))
            elif node and node.type == "array_pattern":
                waiting += [(x, self._part(term, at)) for at, x in enumerate(parts(node))]
            elif node and node.type == "object_pattern":
                for part in parts(node):
                    key = field_text(part, "key") or field_text(part, "left") or spelling(part)
                    inner = term if part.type == "rest_pattern" else self._part(term, key)
                    waiting.append((part.child_by_field_name("value") or part, inner))
            elif node and node.type == "rest_pattern":
                waiting.append((node.named_child(0), term))

    def _part(self, owner: Term, key: Term) -> Term:
        return ["ref", self.row(["get", owner, key])]


def _enum_name(arguments: list[Node]) -> str | None:
    """A compiled enum is a function that is called at once with `Name || (Name = {})`."""
    if len(arguments) != 1:
        return None
    node = arguments[0]
    is_enum = node.type == "assignment_expression" or field_text(node, "operator") in ("||", "||=")
    return field_text(node, "left")[:200] if is_enum else None
