"""Outline Python."""

from tree_sitter import Node

from roster_audit.code.flow.syntax import last_name, parts, spelling, unescape
from roster_audit.code.tools.outline.builder import Builder, Scope, Term, field_text

_SELVES = ("self", "cls")
_STRINGS = ("string", "concatenated_string")


class Python(Builder):
    def __init__(self, root: Node) -> None:
        super().__init__(root)
        # Where assignments declare: a module, a class or a function, and never a block.
        self._home = self.top
        self._hints: list[list[Term]] = []

    def on_module(self, node: Node) -> None:
        self.last(node)
        self.rows[0].append(self._namespace(node, self.top))

    def on_string(self, node: Node) -> Term:
        is_raw = "r" in spelling(node.child(0)).lower()
        pieces = [
            self.child(part, "expression")
            if part.type == "interpolation"
            else (spelling(part) if is_raw else unescape(spelling(part)))
            for part in node.named_children[1:-1]
        ]
        return pieces[0] if len(pieces) == 1 and isinstance(pieces[0], str) else ["join", *pieces]

    def on_concatenated_string(self, node: Node) -> Term:
        return ["join", *map(self.term, parts(node))]

    def on_binary_operator(self, node: Node) -> Term:
        if field_text(node, "operator") == "+":
            return self.sum(node)
        if field_text(node, "operator") == "/":
            return ["join", self.child(node, "left"), "/", self.child(node, "right")]
        return self.on_boolean_operator(node)

    def on_boolean_operator(self, node: Node) -> Term:
        return ["either", *map(self.term, parts(node))]

    on_union_type = on_boolean_operator

    def on_conditional_expression(self, node: Node) -> Term:
        return ["either", *[self.term(part) for part in parts(node)][::2]]

    def on_comparison_operator(self, node: Node) -> None:
        for part in parts(node):
            self.condition(part)

    on_not_operator = on_comparison_operator

    def on_attribute(self, node: Node) -> Term:
        return ["get", self.child(node, "object"), field_text(node, "attribute")]

    def on_subscript(self, node: Node) -> Term:
        owner, *rest = parts(node)
        keys = parts(rest[0]) if rest and rest[0].type == "type_parameter" else rest
        name = (
            spelling(owner).rpartition(".")[2] if owner.type in ("identifier", "attribute") else ""
        )
        # A generic type is outlined as a call, so that its arguments can be read.
        if name in ("Annotated", "Optional", "Literal", "Union", "list", "List"):
            return self.call(node, "", ["global", name], list(map(self.term, keys)))
        return ["get", self.term(owner), self.term(keys[0] if keys else None)]

    on_generic_type = on_subscript

    def on_list(self, node: Node) -> Term:
        return ["list", *map(self.term, parts(node))]

    on_tuple = on_set = on_expression_list = on_list

    def on_list_splat(self, node: Node) -> Term:
        return ["spread", self.last(node)]

    def on_dictionary(self, node: Node) -> Term:
        return self.placed("object", node, [self._entry(part) for part in parts(node)])

    def on_call(self, node: Node) -> Term:
        target, listed = node.children[0], node.child_by_field_name("arguments")
        given = parts(listed) if listed and listed.type == "argument_list" else [listed or node]
        keywords = [x for x in given if x.type in ("keyword_argument", "dictionary_splat")]
        named = set(keywords)
        arguments = [self.term(part) for part in given if part not in named and part != node]
        if keywords:
            arguments.append(self.placed("object", node, list(map(self._entry, keywords))))
        if last_name(target) == "__init__" and spelling(target).startswith("super("):
            call = self.call(node, "super", self.named("super"), arguments)
            self.assign("self", call)
            return call
        return self.call(node, last_name(target), self.term(target), arguments)

    def on_assignment(self, node: Node) -> Term:
        left = node.child_by_field_name("left")
        value = ["ref", self.row(self.child(node, "right"))]
        if left and left.type in ("attribute", "subscript"):
            key = field_text(left, "attribute") or self.child(left, "subscript")
            self.put(left.named_child(0), key, value)
        elif node.type == "augmented_assignment":
            self.assign(spelling(left), value, appends=True)
        else:
            is_auto = field_text(node, "right")[:12].removeprefix("enum.") == "auto()"
            self._bind(left, spelling(left).lower() if is_auto else value)
        if hint := node.child_by_field_name("type"):
            self._hints.append([spelling(left), ["list", self.term(hint), value]])
        return value

    on_augmented_assignment = on_assignment

    def on_as_pattern(self, node: Node) -> None:
        alias = node.child_by_field_name("alias")
        self._bind(alias.named_child(0) if alias else None, self.term(node.named_child(0)))

    def on_function_definition(self, node: Node) -> Term:
        body, name = node.child_by_field_name("body"), field_text(node, "name")
        rows: list[int] = []
        hints: list[list[Term]] = []
        head = [node.start_byte, node.start_point[0] + 1, node.end_byte, name]
        row = self.row(["function", *head, rows, [], self._docstring(body), hints])
        outer = self._home, self._hints
        with self.inside(node, row):
            self._home, self._hints = self.scope, []
            for parameter in parts(node.child_by_field_name("parameters")):
                label = (
                    field_text(parameter, "name") or spelling(parameter).partition(":")[0].strip()
                )
                if label in _SELVES or not label.isidentifier():
                    continue
                default = ["ref", self.row(self.child(parameter, "value"))]
                rows.append(self.declare(label, ["param", label, row, len(rows), default]))
                hints.append([label, ["list", self.child(parameter, "type"), default]])
            result = self.term(body)
            self.rows[row][0][6] += [result] * (node.type == "lambda")
        self._home, self._hints = outer
        self.declare(name, ["ref", row], self._home)
        return ["ref", row]

    on_lambda = on_function_definition

    def on_decorated_definition(self, node: Node) -> None:
        defined = self.child(node, "definition")
        for decorator in parts(node)[:-1]:
            target = decorator.children[1]
            self.call(decorator, last_name(target), self.term(target), [defined])
            row = self.declare(field_text(parts(node)[-1], "name"), scope=self._home)
            if spelling(target) == "property":
                self.rows[row] = [self.call(decorator, "", defined, [])]
            elif target.type == "call" and last_name(target.children[0]) == "wraps":
                # It takes the name and the text of what it wraps.
                self.rows[row] = [self.term(target)]

    def on_class_definition(self, node: Node) -> Term:
        outer = self._home, self._hints
        body = node.child_by_field_name("body")
        bases = ["either", *map(self.term, parts(node.child_by_field_name("superclasses")))]
        with self.inside():
            this = self.declare("self", ["ref", self.declare("super", bases)])
            self.scope.names["cls"] = this
            # Methods do not see the class's names, so those get a scope beside theirs.
            self._home, self._hints = Scope(self.scope, self.scope.function), []
            self.last(body or node.children[0])
            hints = self.placed("object", node, self._hints)
            extras = [["__doc__", self._docstring(body)], ["__annotations__", hints]]
            self.rows[this].append(self._namespace(node, self._home, extras))
        self._home, self._hints = outer
        term = self.placed("object", node, [["...", ["ref", this]]])
        self.declare(field_text(node, "name"), term, self._home)
        return term

    def on_for_statement(self, node: Node) -> None:
        each = ["ref", self.row(["each", self.child(node, "right")])]
        with self.loop(node):
            outer, self._home = self._home, self.scope
            self._bind(node.child_by_field_name("left"), each)
            self.child(node, "body")
            self._home = outer

    def on_list_comprehension(self, node: Node) -> Term:
        with self.loop(node):
            outer, self._home = self._home, self.scope
            for clause in parts(node)[1:]:
                each = ["ref", self.row(["each", self.child(clause, "right")])]
                self._bind(clause.child_by_field_name("left"), each)
            self.child(node, "body")
            self._home = outer
        return None

    on_generator_expression = on_dictionary_comprehension = on_list_comprehension

    def on_if_statement(self, node: Node) -> None:
        body = node.child_by_field_name("consequence") or node
        test = node.child_by_field_name("condition")
        if test and test.type == "comparison_operator" and field_text(test, "operators") == "==":
            for side in parts(test):
                self.branch(node, self.term(side), body)
        else:
            self.term(test)
        # A script's main block runs whenever the server does.
        with self.inside(None if spelling(test).startswith("__name__") else body):
            self.child(node, "consequence")
        for other in node.children_by_field_name("alternative"):
            self.term(other)

    on_elif_clause = on_if_statement

    def on_else_clause(self, node: Node) -> None:
        with self.inside(node):
            self.last(node)

    on_except_clause = on_else_clause

    def on_case_clause(self, node: Node) -> None:
        self.branch(node, self.term(node.named_child(0)), node)
        with self.inside(node):
            self.child(node, "consequence")

    def on_dotted_name(self, node: Node) -> Term:
        first, *rest = map(spelling, parts(node)[:8])
        term = self.named(first)
        for name in rest:
            term = ["get", term, name]
        return term

    def on_import_statement(self, node: Node) -> None:
        source = field_text(node, "module_name")
        for item in node.children_by_field_name("name"):
            name, alias = field_text(item, "name") or spelling(item), field_text(item, "alias")
            name = name if alias or source else name.partition(".")[0]
            term = ["get", ["import", source], name] if source else ["import", name]
            self.declare(alias or name, term, self._home)
        if any(part.type == "wildcard_import" for part in parts(node)):
            self.rows[0].append(["import", source])

    on_import_from_statement = on_import_statement

    def _namespace(self, node: Node, scope: Scope, extras: list[list[Term]] | None = None) -> Term:
        entries = [[name, ["ref", row]] for name, row in scope.names.items()]
        return self.placed("object", node, entries + (extras or []))

    def _docstring(self, body: Node | None) -> Term:
        first = next((inner for part in parts(body)[:1] for inner in parts(part)), None)
        is_statement = body and first and parts(body)[0].type == "expression_statement"
        return self.term(first) if is_statement and first and first.type in _STRINGS else ""

    def _entry(self, node: Node) -> list[Term]:
        if node.type == "dictionary_splat":
            return ["...", self.last(node)]
        return [field_text(node, "name") or self.child(node, "key"), self.child(node, "value")]

    def _bind(self, pattern: Node | None, term: Term) -> None:
        if pattern and pattern.type == "identifier":
            self.declare(spelling(pattern), term, self._home)
        for position, part in enumerate(parts(pattern)):
            self.declare(spelling(part)[:200], ["get", term, position], self._home)
