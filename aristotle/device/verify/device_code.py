"""Extracts from a CUDA file what NVRTC can compile: one kernel and all that it uses, without host code or headers."""

import re
from collections.abc import Iterable
from pathlib import Path

from aristotle.device.verify.items import TopLevelDeclaration, directives, items, without_comments
from aristotle.device.verify.stand_ins import stand_ins
from aristotle.frontend.project.files import read_text
from aristotle.frontend.syntax.compiling import define_lines
from aristotle.ir.tree import Input

_INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
_DEFINE = re.compile(r"\s*#\s*define\s+(\w+)(.*)", re.DOTALL)
_DEVICE_HEADER = re.compile(
    r"(cuda_(fp\d+|bf16|pipeline.*|awbarrier.*)|mma|math_constants|curand_kernel)\.h|cooperative_groups.*|(cuda|cub)/.*"
)
# Host code asks for an operating system, which NVRTC has not.
_ERROR = re.compile(r"\s*#\s*error\b")
# Left out unless their names are used, since NVRTC may lack them or refuse their host code.
_LIBRARIES = {"cub/": ("cub",), "curand_kernel": ("curand",), r"mma\.h": ("wmma", "nvcuda")}
_WORD = re.compile(r"[A-Za-z_]\w*")
_ON_DEVICE = frozenset(("__device__", "__global__", "__constant__", "__shared__", "constexpr"))
_DECLARING = frozenset(("typedef", "using", "struct", "class", "union", "enum", "const"))


def device_code(source: Input, kernel: str) -> str:
    """Self-contained. Messages about it carry the original files' line numbers."""
    seen: set[Path] = set()
    forced = "".join(f'#include "{name}"\n' for name in source.forced_includes)
    head = define_lines(source.defines).decode() + _inlined(forced, Path(), source, seen)
    main = _inlined(source.text, Path(source.path or "source"), source, seen)
    text = f"{head}\n{main}\n"
    macros: dict[str, set[str]] = {}
    for found in filter(None, (_DEFINE.match(directive[0]) for directive in directives(text))):
        macros.setdefault(found[1], set()).update(_WORD.findall(found[2]))
    dropped = list(items(text))
    needed = _expanded(_WORD.findall(kernel), macros)
    while kept := [item for item in dropped if _is_wanted(item, needed, macros)]:
        dropped = [item for item in dropped if item not in kept]
        needed |= _expanded((word for item in kept for word in item.words), macros)
    parts, done = [], 0
    for start, end in (piece for item in dropped for piece in item.pieces):
        parts += [text[done:start], "\n" * text.count("\n", start, end)]
        done = end
    code = "".join([*parts, text[done:]])
    for header, words in _LIBRARIES.items():
        if not any(word.startswith(words) for word in needed):
            code = re.sub(rf'(?m)^[ \t]*#[ \t]*include[ \t]*[<"]{header}.*', "", code)
    declared = {name for item in items(code) for name in item.declared}
    return "".join(stand_ins(code, needed, declared, macros.keys())) + code


def _is_wanted(item: TopLevelDeclaration, needed: set[str], macros: dict[str, set[str]]) -> bool:
    head = _expanded(item.head, macros)
    is_on_device = not head.isdisjoint(_ON_DEVICE)
    if "namespace" in item.head:
        # `using namespace`, or another name for one.
        names = {*item.declared, "__global__"} if "using" in head else item.declared
        return "std" not in item.words and not needed.isdisjoint(names)
    if item.is_function and "typedef" not in head:
        # An operator is used without being named, and a macro can declare anything.
        is_unnamed = "operator" in head or not item.declared.isdisjoint(macros)
        return is_on_device and (is_unnamed or not needed.isdisjoint(item.declared))
    return (is_on_device or not head.isdisjoint(_DECLARING)) and not needed.isdisjoint(item.declared)


def _expanded(words: Iterable[str], macros: dict[str, set[str]]) -> set[str]:
    found = set(words)
    waiting = list(found)
    while waiting:
        fresh = macros.get(waiting.pop(), set()) - found
        found |= fresh
        waiting += fresh
    return found


def _inlined(text: str, path: Path, source: Input, seen: set[Path]) -> str:
    """With each of the project's own headers put in where it is first included, and the host's left out."""
    text, parts, done = without_comments(text), [_line(1, path), "\n"], 0
    for directive in directives(text):
        found = _INCLUDE.match(directive[0])
        if _ERROR.match(directive[0]):
            parts += [text[done : directive.start()], "\n" * directive[0].count("\n")]
            done = directive.end()
        if not found or _DEVICE_HEADER.fullmatch(found[2]):
            continue
        parts.append(text[done : directive.start()])
        folders = ([path.parent] if found[1] == '"' else []) + list(map(Path, source.include_folders))
        header = next((candidate for folder in folders if (candidate := (folder / found[2]).resolve()).is_file()), None)
        if header and source.path and header not in seen:
            seen.add(header)
            parts += [_inlined(read_text(header), header, source, seen), "\n"]
        done = directive.end()
        parts.append(_line(text.count("\n", 0, done) + 2, path))
    return "".join([*parts, text[done:]])


def _line(number: int, path: Path) -> str:
    return '#line {} "{}"'.format(number, re.sub(r'["\\]', "_", path.name))
