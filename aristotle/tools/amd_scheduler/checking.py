"""Confirms that reordered machine IR computes what it did before. LLVM's own verifier accepts wrong orders.

It shares no code with the search, and builds no graph. It runs both texts symbolically, block by block, and
compares who wrote each 32 bits that an instruction reads, and the order of all accesses that could meet.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

_MOVABLE_FLAGS = re.compile(r"\bkilled |\b(?:undef |dead )+(?=(?:early-clobber )?%\d+\.\w+(?::\w+)?(?:, [^=]*)? = )")
_BARRIERS = ("ATOMIC_FENCE", "S_BARRIER", "WAVE_BARRIER")
_MEMORY = ("DS_", "GLOBAL_", "FLAT_", "BUFFER_", "TBUFFER_", "SCRATCH_", "IMAGE_", "S_LOAD", "S_BUFFER_", *_BARRIERS)
_SIDE_EFFECTS = re.compile(r"CALL|INLINEASM|BUNDLE|_term$|BRANCH|^SI_|^S_([GS]ET|MEM|SEND|WAIT)|WWM|WQM|GWS|STACK")
_EVERYWHERE = frozenset(("global", "local", "private"))


class _Line(NamedTuple):
    text: str  # without the flags that an order decides
    reads: list[str]
    writes: list[str]
    spoils: list[str]  # left with no value to rely on
    loads: frozenset[str]
    stores: frozenset[str]
    is_wall: bool  # nothing may pass it


class _Block(NamedTuple):
    successors: list[str]
    lines: list[_Line]


Identity = tuple[str, int]  # a text, and how many of the same came before it


def faults(before: str, after: str) -> list[str]:
    """Empty if `after` keeps every register, flag and memory dependence of `before`."""
    documents = [re.split(r"^--- ?", re.sub(r"\n  occupancy: +\d+", "", text), flags=re.M) for text in (before, after)]
    if len(documents[0]) != len(documents[1]):
        return ["the functions differ"]
    found = []
    for old, new in zip(*documents, strict=True):
        if old == new:
            continue
        (old_frame, old_blocks), (new_frame, new_blocks) = _read(old), _read(new)
        if old_frame != new_frame:
            return ["something other than instructions differs"]
        for name, block in old_blocks.items():
            if block != new_blocks[name]:
                found += [f"{name}: {fault}" for fault in _block_faults(block, new_blocks[name], old_blocks)]
    return found


def _block_faults(old: _Block, new: _Block, blocks: dict[str, _Block]) -> Iterator[str]:
    first, second = _numbered(old), _numbered(new)
    if first.keys() != second.keys():
        yield "its instructions are not the same ones"
        return
    (old_reads, old_end), (new_reads, new_end) = _run(first), _run(second)
    for (reader, cell), writer in old_reads.items():
        if writer is not None and new_reads[reader, cell] != writer:
            yield f"`{reader[0]}` reads another value of {cell}"
    for cell in old_end.keys() | new_end.keys():
        writer = old_end.get(cell, "entry")
        if writer not in (None, new_end.get(cell, "entry")) and (cell[0] == "$" or _may_be_read(cell, old, blocks)):
            yield f"it leaves another value in {cell}"
    place = {identity: number for number, identity in enumerate(second)}
    furthest = -1
    for number, (identity, line) in enumerate(first.items()):
        if line.is_wall and not furthest < number == place[identity]:
            yield f"something passes `{line.text}`"
        furthest = max(furthest, place[identity])
    accesses = [(place[identity], line) for identity, line in first.items() if line.loads or line.stores]
    for (one_place, one), (other_place, other) in combinations(accesses, 2):
        if one_place > other_place and (one.stores & (other.loads | other.stores) or one.loads & other.stores):
            yield f"`{other.text}` passes `{one.text}`"


def _numbered(block: _Block) -> dict[Identity, _Line]:
    seen: Counter[str] = Counter()
    numbered = {}
    for line in block.lines:
        numbered[line.text, seen[line.text]] = line
        seen[line.text] += 1
    return numbered


def _run(lines: dict[Identity, _Line]) -> tuple[dict[tuple[Identity, str], object], dict[str, object]]:
    holds: dict[str, object] = {}
    reads = {}
    for identity, line in lines.items():
        reads.update({(identity, cell): holds.get(cell, "entry") for cell in line.reads})
        holds.update(dict.fromkeys(line.writes, identity))
        holds.update(dict.fromkeys(line.spoils))
    return reads, holds


def _may_be_read(cell: str, start: _Block, blocks: dict[str, _Block]) -> bool:
    waiting, seen = list(start.successors), set(start.successors)
    while waiting:
        block = blocks[waiting.pop()]
        access = next((line for line in block.lines if cell in (*line.reads, *line.writes, *line.spoils)), None)
        if access and cell in access.reads:
            return True
        if not access:
            waiting += set(block.successors) - seen
            seen.update(block.successors)
    return False


def _read(document: str) -> tuple[list[str], dict[str, _Block]]:
    head, _, body = document.partition("\nbody:")
    bits = {f"%{number}": int(size) for number, size in re.findall(r"id: (\d+), class: [a-z_]+?_(\d+)", head)}
    frame, blocks, block = [head], {}, _Block([], [])
    for raw in body.splitlines():
        text = raw.strip()
        if raw.startswith("    ") and text and not text.startswith(("successors:", "liveins:")):
            block.lines.append(_line(text, bits, is_bundled=raw.startswith("      ")))
            continue
        frame.append(raw)
        if label := re.match(r"bb\.\d+", text):
            block = blocks[label[0]] = _Block([], [])
        elif text.startswith("successors:"):
            block.successors.extend(re.findall(r"bb\.\d+", text))
    return frame, blocks


def _line(text: str, bits: dict[str, int], is_bundled: bool) -> _Line:
    code, _, accesses = re.sub(r'"[^"]*"|`[^`]*`|(?:%ir|%stack|@)[^ ,)]+', "", text).partition(" :: ")
    results, _, rest = code.rpartition(" = ")
    opcode = next((word for word in rest.split() if word[0].isupper()), "")
    reads, writes, spoils, wiped = [], [], [], []
    for is_result, operand in ((side is results, part) for side in (results, rest) for part in side.split(",")):
        if not (name := re.search(r"(%\d+|\$\w+)(\.\w+)?", operand)):
            continue
        words, cells = operand.split(), _cells(name[1], name[2] or "", bits)
        if is_result or "implicit-def" in words or "def" in words:
            writes += cells
            spoils += cells if "dead" in words and not name[2] else []
            wiped += _cells(name[1], "", bits) if "undef" in words else []
        elif "undef" not in words:
            reads += cells
    loads, stores = _accesses(accesses) if opcode.startswith(_MEMORY) or accesses else (frozenset(), frozenset())
    is_wall = (
        is_bundled
        or bool(_SIDE_EFFECTS.search(opcode) or re.search(r"(lo|hi)16\b", code))
        or any(cell.startswith(("$exec", "$mode")) for cell in writes)
        or not (writes or loads or stores or opcode == "KILL")
    )
    spoils += [cell for cell in wiped if cell not in writes]
    return _Line(_MOVABLE_FLAGS.sub("", text), reads, writes, spoils, loads, stores, is_wall)


def _cells(register: str, part: str, bits: dict[str, int]) -> list[str]:
    if register in bits:
        every = [f"sub{number}" for number in range(max(1, bits[register] // 32))]
        return [f"{register}.{lane}" for lane in re.findall(r"sub\d+", part) or every]
    if register in ("$vcc", "$exec", "$flat_scr", "$xnack_mask"):
        return [f"{register}_lo", f"{register}_hi"]
    return [f"${piece}" for piece in re.findall(r"(?:[vsa]gpr|ttmp)\d+", register)] or [register]


def _accesses(described: str) -> tuple[frozenset[str], frozenset[str]]:
    words = set(re.findall(r"[a-z_]+", described))
    if not words or words & {"volatile", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"}:
        return _EVERYWHERE, _EVERYWHERE
    loads: set[str] = set()
    stores: set[str] = set()
    for access in described.split("), ("):
        # No number means a flat address, which can be anywhere.
        space = int(access.partition("addrspace ")[2][:1] or 0)
        reached = {0: _EVERYWHERE, 2: _EVERYWHERE, 3: {"local"}, 5: {"private"}}.get(space, {"global"})
        if "store " in access:
            stores |= reached
        elif "invariant " not in access:
            loads |= reached
    return frozenset(loads), frozenset(stores)
