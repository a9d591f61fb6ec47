"""Compile-time assertions for the named constants and types in a slice, each at a place where its name is in scope."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.definitions import definitions_of, file_of, names_in
from aristotle.ir.tree import Function, Node, Span, Type, Variable, walk
from aristotle.transform.legality.constants import constant_value
from aristotle.transform.legality.instances import listed, nameable, tests_for
from aristotle.transform.legality.steering import Steering
from aristotle.transform.refusals import RefusalError, refuse

# These say what they are, even where a file defines them.
FIXED_TYPE = re.compile(r"(u?(char|short|int|long)|half|float|double)[0-9]*|u?int[0-9]+_t|unsigned|signed|bool|size_t")
_PLAIN_INTEGER = re.compile(rb"(\s|\b(unsigned|signed|short|int|long|u(char|short|int|long)|u?int[0-9]+_t|size_t)\b)+")
_WRITTEN_NAME = re.compile(r"(?:(?:struct|union|typename)\s+)?(?:\w+\s*(?:<[^;{}]*>\s*)?::\s*)*(\w+)(?:\s*<[^;{}]*>)?")
_SIZE = re.compile(r"\b(?:sizeof|_*alignof_*)\b\s*(?:\((?:[^()]|\([^()]*\))*\)|[*\w.\[\]]+)")
_MOST_HEAD_BYTES = 200


class Assertion(NamedTuple):
    after: Node  # a declaration, or a function's body for the top of it
    test: str
    fact: str  # in words
    instance: tuple[Node, ...] = ()  # in a template, the tests for the instance that it is about


class WrittenType(NamedTuple):
    function: Function
    span: Span  # of the text before a declared name
    type: Type


class FoldedConstant(NamedTuple):
    """An array's length or a case's label, of which the tree has only the value."""

    function: Function
    span: Span
    value: int


class Assertions:
    def __init__(self, analysis: Analysis, steering: Steering) -> None:
        self.analysis, self.steering, self.definitions = analysis, steering, definitions_of(analysis)
        self.kernel, self.is_c = analysis.entry.function, analysis.unit.language == "opencl"
        self.parts = [(code.function, part) for code in steering.code for part in code.parts]
        self.declared = {part.variable.key: part for _, part in self.parts if part.kind == "declare" and part.variable}
        self.found: dict[tuple[int, str], Assertion] = {}
        self.owners = {variable.key: function for function in steering.functions for variable in function.parameters}
        self.owners |= {part.variable.key: f for f, part in self.parts if part.kind == "declare" and part.variable}
        self.written_types = list(self._written_types())
        self.folded = list(self._folded())

    def all(self, names: Mapping[str, Function]) -> tuple[Assertion, ...]:
        """`names` has all those in the slice's text and in its macros, each with a function that uses it."""
        for function, part in self.parts:
            self._add_constant(function, part, names)
        for function, span, value in self.folded:
            written = " ".join(self.definitions.code_at(span).decode().split())
            head = self.definitions.code_at(function.span._replace(end=function.name_span.start))
            others = names_in(written.encode()) - names_in(head)  # a template's own have the tests of its instance
            if named := [name for name in sorted(others) if not self.definitions.is_number(name)]:
                test = f"(long{'' if self.is_c else ' long'})({written}) == {value}"
                may_depend = "<" in function.name and function.span.start <= span.start < function.span.end
                self._add(function, named[0], span, test, f"{written}={value}", may_depend)
        typed = {name for written in self.written_types for name in self._add_type(written)}
        # A cast that changes nothing is not in the tree.
        for name in sorted(names.keys() - typed):
            known = self.definitions.by_name.get(name, [])
            if len(known) == 1 and known[0].kind in ("type", "macro") and _PLAIN_INTEGER.fullmatch(known[0].body):
                plain = " ".join(known[0].body.decode().split())
                is_bare = not re.search(rf"::\s*{name}\b".encode(), self.definitions.code_at(names[name].span))
                test = f"sizeof({name}) == sizeof({plain}) && ({name})-1 == ({plain})-1"
                if is_bare:
                    self._add(names[name], name, names[name].span, test, f"{name} as {plain}")
        return tuple(sorted(self.found.values(), key=lambda assertion: (assertion.after.span.start, assertion.fact)))

    def _add_constant(self, function: Function, part: Node, names: Iterable[str]) -> None:
        variable, code = part.variable, self.definitions.code_at(part.span).decode()
        if part.kind == "int" and part.text == "sizeof":
            self._add_size(function, part, names)
        elif part.kind == "int" and part.text:
            name = part.text.rpartition("::")[2]
            written = name if self.is_c else nameable(part.text)
            test = f"{'(long long)' if '::' in written else ''}{written} == {part.value}"
            self._add(function, name, part.span, test, f"{written}={part.value}")
        elif part.kind == "variable" and variable and (value := self._value(variable)) is not None:
            written = nameable(part.text) + variable.name
            cast = "" if self.is_c or all(map(FIXED_TYPE.fullmatch, variable.type.name.split())) else "(long long)"
            self._add(function, variable.name, part.span, f"{cast}{written} == {value}", f"{written}={value}")
        elif part.kind == "call" and part.value and part.text.endswith(">") and (head := re.match(r"[\w:\s]+<", code)):
            arguments = listed(part.text, part.text.index("<") + 1)
            for written, argument in zip(listed(code, head.end()), arguments, strict=False):
                if re.fullmatch(r"-?[0-9]+", argument) and (named := re.search(r"\b[A-Za-z_]\w*", written)):
                    test = f"(long long)({written}) == {argument}"
                    self._add(function, named[0], part.span, test, f"{written}={argument}", "<" in function.name)

    def _add_size(self, function: Function, size: Node, names: Iterable[str]) -> None:
        """In a macro's body it has no text of its own, so the macro's whole use is checked, or else its definition."""
        whole, written = size, " ".join(self.definitions.code_at(size.span).decode().split())
        value: int | None = size.value
        if not _SIZE.fullmatch(written):
            macros = (found for name in names for found in self.definitions.by_name.get(name, ()))
            inside = {(text[0], found) for found in macros for text in _SIZE.finditer(found.body.decode())}
            inside = {(text, found) for text, found in inside if not self._is_fixed(text)}
            if not inside:
                return
            while (parent := self.steering.parents.get(id(whole))) and parent.span == size.span:
                whole = parent
            if (value := constant_value(whole, self._value)) is None:
                (written, macro), value = min(inside), size.value
                if len(inside) > 1 or not macro.names.issuperset(re.findall(r"\w+", written)):
                    refuse(size, "a macro's `sizeof` decides which elements are accessed; give that size a name")
        if not self._is_fixed(written):
            name = [word for word in re.findall(r"[A-Za-z_]\w*", written) if word not in ("struct", "const")][:2][-1]
            self._add(function, name, size.span, f"({written}) == {value}", f"{written}={value}", "<" in function.name)

    def _is_fixed(self, size: str) -> bool:
        return bool(_SIZE.fullmatch(size)) and all(map(FIXED_TYPE.fullmatch, re.findall(r"\w+", size)[1:]))

    def _value(self, variable: Variable) -> int | None:
        declare = self.declared.get(variable.key)
        if not (variable.type.is_const and declare and declare.children and variable.type.kind in ("int", "bool")):
            return None
        del self.declared[variable.key]  # it may be in its own initialiser
        value = None if variable.is_reference else constant_value(declare.children[0], self._value)
        self.declared[variable.key] = declare
        return value

    def _folded(self) -> Iterator[FoldedConstant]:
        for function, case in self.steering.labels:
            if label := re.match(rb"case\b((?:[^:]|::)+):", self.definitions.code_at(case.span)):
                start, end = (case.span.start + offset for offset in label.span(1))
                yield FoldedConstant(function, case.span._replace(start=start, end=end), case.value)
        for key, variable in self.steering.variables.items():
            type_, name, lengths = variable.type, variable.span, []
            while type_.kind in ("pointer", "array") and type_.inner:
                lengths.append(type_.length)
                type_ = type_.inner
            after = self.definitions.code_at(name._replace(start=name.end, end=name.end + _MOST_HEAD_BYTES))
            declarator = re.match(rb"\s*\)?(\s*\[[^\[\]]*\])+", after)
            is_private = variable.type.kind == "array" and variable.storage == "private"
            if declarator and key in self.owners and not is_private:
                brackets = list(re.finditer(rb"\[([^\[\]]*)\]", declarator[0]))
                for bracket, length in zip(reversed(brackets), reversed(lengths), strict=False):
                    start, end = (name.end + offset for offset in bracket.span(1))
                    if length:
                        yield FoldedConstant(self.owners[key], name._replace(start=start, end=end), length)

    def _written_types(self) -> Iterator[WrittenType]:
        for key, variable in self.steering.variables.items():
            if key in self.owners:
                first = self.steering.parents.get(id(self.declared.get(key)))
                name = first.children[0].variable if first and first.kind == "declarations" else None
                yield WrittenType(self.owners[key], self._before((name or variable).span), variable.type)
        for function, part in self.parts:
            if part.kind == "cast" and part.span.start < part.children[0].span.start:
                yield WrittenType(function, part.span._replace(end=part.children[0].span.start), part.type)
            elif part.kind == "call" and part.value in self.analysis.unit.functions:
                called = self.analysis.unit.functions[part.value]
                words = self._before(called.name_span)
                last = re.search(rb"[\w:]+[\s*&]*\Z", self.definitions.code_at(words))
                yield WrittenType(called, words._replace(start=words.start + (last.start() if last else 0)), part.type)

    def _before(self, name: Span) -> Span:
        """Back to where the declaration starts."""
        span = name._replace(start=max(0, name.start - _MOST_HEAD_BYTES), end=name.start)
        head = re.sub(rb"<[^<>;(){}]*>", lambda found: b"_" * len(found[0]), self.definitions.code_at(span))
        ends = [found.end() for found in re.finditer(rb"[(),;{}]|#[^\r\n]*", head)]
        return span._replace(start=span.start + max(ends, default=0))

    def _is_type(self, name: str, seen: frozenset[str] = frozenset()) -> bool:
        return name not in seen and any(
            found.kind in ("type", "record")
            or (
                found.kind == "macro"
                and any(FIXED_TYPE.fullmatch(other) or self._is_type(other, seen | {name}) for other in found.names)
                and not re.search(rb"[(\[]", found.body)
            )
            for found in self.definitions.by_name.get(name, ())
        )

    def _is_pointer(self, name: str, seen: frozenset[str] = frozenset()) -> bool:
        known = (found for found in self.definitions.by_name.get(name, ()) if b"{" not in found.body)
        return name not in seen and any(
            re.search(rb"[*\[]", found.body) or any(self._is_pointer(other, seen | {name}) for other in found.names)
            for found in known
        )

    def _add_type(self, written: WrittenType) -> Iterator[str]:
        function, span, type_ = written
        while type_.kind in ("pointer", "array") and type_.inner:
            type_ = type_.inner
        code = self.definitions.code_at(span).decode()
        for found in _WRITTEN_NAME.finditer(code):
            name, text = found[1], " ".join(found[0].split())
            if FIXED_TYPE.fullmatch(name) or not self._is_type(name) or not type_.bytes:
                continue
            if re.search(r"\b(unsigned|signed|long|short)\b", code):
                continue  # a macro is only part of the type
            is_dependent = "<" in function.name and bool(
                "<" in text or "::" in text or self._local(function, name, span)
            )
            if self._is_pointer(name):
                tests = self._value_tests(f"**({text} *)0", type_) if written.type.inner is type_ else []
            elif is_dependent:  # it must compile whatever the type is in other instances
                tests = [f"sizeof({text}) == {type_.bytes}"]
            else:
                tests = [*self._type_tests(text, type_), *self._layout_tests(text, type_)]
            if tests:
                fact = f"the layout of {name}" if type_.kind == "record" else f"{name} as {type_.name}"
                self._add(function, name, span, " && ".join(tests), fact, is_dependent)
            yield name

    def _type_tests(self, text: str, type_: Type) -> list[str]:
        """An integer is told by its size and sign, since its name differs between hosts. Plain char has either sign."""
        if type_.kind == "vector" or (type_.kind == "float" and type_.bytes >= 4):
            if self.is_c:
                return [f"__builtin_types_compatible_p({text}, {type_.name})"]
            is_bare = not (type_.is_const or type_.is_volatile)
            qualified = f"decltype(({text})0)" if type_.kind == "float" else None
            if is_bare or qualified:
                return [f"__is_same({text if is_bare else qualified}, {type_.name})"]
        tests = [f"sizeof({text}) == {type_.bytes}"]
        if type_.kind == "int" and type_.name != "char" and all(map(FIXED_TYPE.fullmatch, type_.name.split())):
            tests.append(f"({text})-1 < 0 && ({text})0.5f == 0" if type_.is_signed else f"({text})-1 > 0")
        return tests

    def _value_tests(self, value: str, type_: Type) -> list[str]:
        if self.is_c:
            return self._type_tests(f"__typeof__({value})", type_)
        # Of anything but a field, `decltype` gives a reference.
        return self._type_tests(f"decltype({value})", type_) if "->" in value else [f"sizeof({value}) == {type_.bytes}"]

    def _layout_tests(self, text: str, type_: Type) -> Iterator[str]:
        used = {part.text for _, part in self.parts if part.kind == "member"}
        is_whole = any(part.type.name == type_.name for _, part in self.parts if self._is_copied(part))
        for name, offset, own in type_.fields if type_.kind == "record" else ():
            if name and (name in used or is_whole):
                yield f"__builtin_offsetof({text}, {name}) == {offset}"
                yield from self._value_tests(f"(({text} *)0)->{name}", own)

    def _is_copied(self, part: Node) -> bool:
        parent = self.steering.parents.get(id(part))
        return part.kind in ("index", "unary") and not (parent and parent.kind == "member")

    def _local(self, function: Function, name: str, use: Span) -> Node | None:
        """The statement that declares the name, if the function does."""
        found = None
        for block in (node for node in walk(function.body) if node.kind == "block"):
            is_around = use == function.span or block.span.start <= use.start < block.span.end
            for node in block.children if is_around else ():
                if node.kind != "declarations" or (node.span.start > use.start and use != function.span):
                    continue
                declared = {part.variable.name for part in node.children if part.variable}
                pattern = rf"\b{name}\s*[=,;}}\[{{]".encode()
                if name in declared or (not declared and re.search(pattern, self.definitions.code_at(node.span))):
                    found = node
        return found

    def _add(self, function: Function, name: str, use: Span, test: str, fact: str, may_depend: bool = False) -> None:
        is_inside = file_of(use) == file_of(function.span) and function.span.start <= use.start < function.span.end
        local = self._local(function, name, use) if is_inside else None
        if function.span.path and (local or may_depend):
            raise RefusalError(
                f"{use.where}: `{name}` decides which elements are accessed, and a check that it stays as it is"
                " would have to go in that file; move the function to this one"
            )
        if (local or may_depend) and function.body.span == function.span:
            raise RefusalError(f"{use.where}: `{name}` is in a macro's function, where no check of it can be added")
        instance = tuple(tests_for(function, self.analysis)) if local or may_depend else ()
        is_editable = not function.span.path and self.definitions.code_at(function.body.span).startswith(b"{")
        after = local or (function if is_editable else self.kernel).body
        self.found.setdefault((id(local) if local else 0, test), Assertion(after, test, fact, instance))
