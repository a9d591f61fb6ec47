"""Runs packed CUDA rewrites under compute-sanitizer, and compares their outputs with the originals'.

python -m benchmarks.corpus.sanitize JOBS.gz OUT [--seconds 100]

`benchmarks.corpus.pack` writes JOBS.gz, which is a pickle: run only your own. This needs an NVIDIA GPU, nvcc,
compute-sanitizer, NumPy and CuPy, and nothing of Aristotle. OUT gets results.json, and sanitizer.log with all output.

Each launch runs under memcheck, where outputs are compared bit for bit (floats that atomics add, to 0.1%), and then
under racecheck and synccheck. A tool's report is discounted if the original gets one at that launch too, and a
difference if the original differs from itself. Two planted faults show that the tools work here and that their reports
are traced to the right kernel. The exit status is 1 unless both are found, no rewrite fails, and all runs finish.
"""

import gzip
import json
import os
import pickle
import re
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import numpy as np

from benchmarks import script_parser
from benchmarks.corpus.cubins import CompilerRefusal, compile_cubins

_TOOLS = {
    "memcheck": ["--destroy-on-device-error", "kernel", "--padding", "256"],
    "racecheck": [],
    "synccheck": ["--destroy-on-device-error", "kernel"],
}
_PROCESSES_PER_TOOL = 8
_HANG_SECONDS = 15
_ORIGINAL_RUNS = 3
_DEFAULT_SHARED_BYTES = 48 * 1024
_ENTRY = re.compile(r"job\d+_launch\d+_code\d+")
_PLANTED = """__global__ void planted(int *a) {{
    __shared__ int t[64];
    int x = threadIdx.x;
    t[x] = a[{}];
    {}
    a[x] = t[63 - x];
}}"""
_BUFFER = {"name": "a", "bytes": 256, "bytes_before": 0, "period": bytes(256), "pins": [], "rounded_as": None}
_PLANTED_JOB = {
    "label": "planted faults",
    "kernel": "planted",
    "codes": {
        "original": _PLANTED.format("x", "__syncthreads();"),
        "racecheck": _PLANTED.format("x", 'asm volatile("" ::: "memory");'),
        "memcheck": _PLANTED.format("x + 64*(x == 0)", "__syncthreads();"),
    },
    "launches": [
        {
            "blocks": (1, 1, 1),
            "block": (64, 1, 1),
            "shared_bytes": 0,
            "arguments": [(bytes(8), ((0, "a"),))],
            "buffers": [_BUFFER | {"is_symbol": False, "is_const": False}],
        }
    ],
}

Run = tuple[int, int, int]  # the numbers of a job, of its launch, and of its code, where 0 is the original


def entry_name(run: Run) -> str:
    return "job{}_launch{}_code{}".format(*run)


def load(path: Path) -> list[dict]:
    return [*pickle.loads(gzip.decompress(path.read_bytes())), _PLANTED_JOB]


def run_once(cupy, cubin: Path, launch: dict) -> dict[str, np.ndarray]:
    """What the kernel leaves in the buffers that it may write."""
    module = cupy.RawModule(path=str(cubin))
    function, memories, starts = module.get_function(cubin.stem), {}, {}
    if launch["shared_bytes"] + function.shared_size_bytes > _DEFAULT_SHARED_BYTES:
        function.max_dynamic_shared_size_bytes = launch["shared_bytes"]
    for buffer in launch["buffers"]:
        # The pointer keeps the alignment of an allocation.
        name, start = buffer["name"], -(-buffer["bytes_before"] // 256) * 256
        data = np.resize(np.roll(np.frombuffer(buffer["period"], np.uint8), start), start + buffer["bytes"])
        for offset, pinned in buffer["pins"]:
            data[start + offset : start + offset + len(pinned)] = np.frombuffer(pinned, np.uint8)
        memory = module.get_global(name) if buffer["is_symbol"] else cupy.cuda.alloc(data.nbytes)
        memory.copy_from_host(data.ctypes.data, data.nbytes)
        memories[name], starts[name] = (memory, data), memory.ptr + start
    arguments = []
    for given, pointers in launch["arguments"]:
        value = bytearray(given or b"\0")
        for offset, name in pointers:
            value[offset : offset + 8] = starts[name].to_bytes(8, "little")
        # CuPy passes a NumPy array of one element by value, whatever its type.
        arguments.append(np.frombuffer(value, f"V{len(value)}"))
    function(launch["blocks"], launch["block"], tuple(arguments), shared_mem=launch["shared_bytes"])
    cupy.cuda.runtime.deviceSynchronize()
    outputs = {}
    for buffer in (buffer for buffer in launch["buffers"] if not buffer["is_const"]):
        memory, data = memories[buffer["name"]]
        memory.copy_to_host(data.ctypes.data, data.nbytes)
        outputs[buffer["name"]] = data
    return outputs


def difference(launch: dict, expected: dict, found: dict) -> str:
    for buffer in launch["buffers"]:
        name, kind = buffer["name"], buffer["rounded_as"]
        if name not in expected or np.array_equal(expected[name], found[name]):
            continue
        if not kind or not np.allclose(expected[name].view(kind), found[name].view(kind), 1e-3, equal_nan=True):
            return f"{name} differs in {np.count_nonzero(expected[name] != found[name])} bytes"
    return ""


def work(jobs: list[dict], folder: Path, runs: list[Run], compares: bool, notes: Path) -> None:
    """Under a sanitizer. It notes each run, and ends at an error, which may have wrecked the context."""
    import cupy

    cupy.cuda.set_allocator(None)  # in a pool, a stray access would stay inside an allocation
    with notes.open("a", encoding="utf-8", buffering=1) as file:
        for run in runs:
            launch, cubin, note = jobs[run[0]]["launches"][run[1]], folder / f"{entry_name(run)}.cubin", {}
            signal.alarm(_HANG_SECONDS)
            try:
                start = monotonic()
                outputs = run_once(cupy, cubin, launch)
                note["seconds"] = monotonic() - start
                if compares and run[2] == 0:
                    expected, again = outputs, (run_once(cupy, cubin, launch) for _ in range(_ORIGINAL_RUNS - 1))
                    note["difference"] = next(filter(None, (difference(launch, outputs, other) for other in again)), "")
                elif compares:
                    note["difference"] = difference(launch, expected, outputs)
            except Exception as error:  # CuPy's errors share no other base
                note["error"] = repr(error)[:300]
            print(json.dumps(note), file=file)
            if "error" in note:
                return


def sanitized(tool: str, runs: list[Run], jobs: Path, folder: Path, deadline: float) -> tuple[dict[Run, dict], str]:
    """The notes of the runs that were made, and all output. After an error, a new process takes the rest."""
    found, output = {}, ""
    while runs and monotonic() < deadline:
        with TemporaryDirectory() as scratch:
            notes, order, log = (Path(scratch, name) for name in ("notes", "order", "log"))
            notes.touch()
            order.write_text(json.dumps([runs, tool == "memcheck"]), encoding="utf-8")
            command = ["compute-sanitizer", "--tool", tool, *_TOOLS[tool], "--print-limit", "0"]
            command += ["--show-backtrace", "device", "--report-api-errors", "no"]
            command += [sys.executable, "-m", "benchmarks.corpus.sanitize", jobs, folder, "--worker", scratch]
            with log.open("wb") as file:
                process = subprocess.Popen(command, stdout=file, stderr=file, start_new_session=True)
            try:
                process.wait(max(0, deadline - monotonic()))
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            output += log.read_text(encoding="utf-8", errors="replace")
            made = list(map(json.loads, notes.read_text(encoding="utf-8").splitlines()))
        if not made:
            break
        if len(made) < len(runs) and "error" not in made[-1] and monotonic() < deadline:
            made.append({"error": f"the process ended with status {process.returncode}"})
        found |= zip(runs, made, strict=False)
        last, runs = runs[len(made) - 1], runs[len(made) :]
        if last[2] == 0:
            runs = [run for run in runs if run[:2] != last[:2]]
        elif runs and runs[0][2]:
            runs = [(*runs[0][:2], 0), *runs]
    return found, output


def reports_by_entry(output: str) -> dict[str, str]:
    """The first line of the first report that names each entry, or under "" of one that names none."""
    found = {}
    lines = "\n".join(line[9:].strip() for line in output.splitlines() if line.startswith("========="))
    for report in re.sub(r"(?m)^(COMPUTE-SANITIZER|\w+ SUMMARY.*)$", "", lines).split("\n\n"):
        for entry in (_ENTRY.findall(report) or [""]) if report.strip() else ():
            found.setdefault(entry, report.strip().partition("\n")[0])
    return found


def build(jobs: list[dict], folder: Path, architecture: str) -> dict[tuple[int, int], str]:
    """The compiler's error, if any, for each job's each code."""

    def error(numbers: tuple[int, int]) -> str:
        job = jobs[numbers[0]]
        entries = [entry_name((numbers[0], launch, numbers[1])) for launch in range(len(job["launches"]))]
        try:
            compile_cubins(list(job["codes"].values())[numbers[1]], job["kernel"], architecture, folder, entries)
        except CompilerRefusal as refusal:
            return str(refusal)
        return ""

    codes = [(number, code) for number, job in enumerate(jobs) for code in range(len(job["codes"]))]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return dict(zip(codes, pool.map(error, codes), strict=True))


def run_tools(runs: list[Run], jobs: Path, folder: Path, deadline: float, log: Path) -> dict[str, dict[Run, dict]]:
    """By tool. Each run's note may have an `error`, a `report` and a `difference`."""
    notes = {tool: {} for tool in _TOOLS}
    for tools in (["memcheck"], ["racecheck", "synccheck"]):
        shares = [[run for run in runs if run[0] % _PROCESSES_PER_TOOL == at] for at in range(_PROCESSES_PER_TOOL)]
        tasks = [(tool, share) for tool in tools for share in shares]
        with ThreadPoolExecutor(len(tasks)) as pool:
            results = list(pool.map(lambda task: sanitized(*task, jobs, folder, deadline), tasks))
        for (tool, _), (found, output) in zip(tasks, results, strict=True):
            reports = reports_by_entry(output)
            notes[tool] |= {run: note | {"report": reports.get(entry_name(run))} for run, note in found.items()}
            if "" in reports:
                print(f"{tool} made a report that names no kernel: {reports['']}")
            with log.open("a", encoding="utf-8") as file:
                file.write(f"---- {tool}\n{output[:500_000]}\n")
        # The other tools do not stop a stray access.
        sound = {run for run, note in notes["memcheck"].items() if not _fault(note)}
        runs = [run for run in runs if run in sound and (*run[:2], 0) in sound]
    return notes


def _fault(note: dict) -> str | None:
    return note.get("report") or note.get("error")


def judged(run: Run, notes: dict[str, dict[Run, dict]]) -> tuple[str, str]:
    """For one launch of a rewrite: clean, discounted, unfinished or FAILED, and why."""
    discounted = ""
    for tool in _TOOLS:
        original, note = notes[tool].get((*run[:2], 0)), notes[tool].get(run)
        if original and _fault(original):
            discounted = f"the original under {tool}: {_fault(original)}"
            if tool == "memcheck":
                break
        elif not original or not note:
            return "unfinished", f"not run under {tool}"
        elif _fault(note):
            return "FAILED", f"{tool}: {_fault(note)}"
    original, note = (notes["memcheck"].get(key, {}) for key in ((*run[:2], 0), run))
    if original.get("difference"):
        return "discounted", f"the original differs from itself: {original['difference']}"
    if discounted:
        return "discounted", f"{discounted}; {note.get('difference') or 'no difference found'}"
    return ("FAILED", note["difference"]) if note["difference"] else ("clean", "")


def main(path: Path, out: Path, seconds: float, architecture: str) -> bool:
    start, jobs, rows = monotonic(), load(path), []
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        errors = build(jobs, Path(folder), architecture)
        print(f"compiled in {monotonic() - start:.0f} s", flush=True)
        built = [(job, code) for job, code in errors if not errors[job, code] and not errors[job, 0]]
        runs = sorted((job, launch, code) for job, code in built for launch in range(len(jobs[job]["launches"])))
        notes = run_tools(runs, path, Path(folder), start + seconds, out / "sanitizer.log")
    for job, code in (numbers for numbers in errors if numbers[1]):
        if errors[job, 0]:
            launches = [("discounted", f"the original does not compile: {errors[job, 0]}")]
        elif errors[job, code]:
            launches = [("FAILED", f"it does not compile: {errors[job, code]}")]
        else:
            launches = [judged((job, launch, code), notes) for launch in range(len(jobs[job]["launches"]))]
        outcome = min((outcome for outcome, _ in launches), key=("FAILED", "unfinished", "clean", "discounted").index)
        names = {"job": job, "code": code, "kernel": jobs[job]["label"], "rewrite": list(jobs[job]["codes"])[code]}
        rows.append(names | {"outcome": outcome, "launches": launches})
    (out / "results.json").write_text(json.dumps(rows, indent=1), encoding="utf-8")
    rows = [row for row in rows if row["job"] != len(jobs) - 1]
    planted = {
        tool: bool(notes[tool].get((len(jobs) - 1, 0, code), {}).get("report"))
        for code, tool in enumerate(_PLANTED_JOB["codes"])
        if code
    }
    for row in (row for row in rows if row["outcome"] != "clean"):
        print(f"{row['outcome']}: {row['kernel']}, {row['rewrite']}: {row['launches']}"[:400])
    outcomes = Counter(row["outcome"] for row in rows)
    for tool, own in notes.items():
        times = [note["seconds"] for note in own.values() if "seconds" in note]
        print(f"{tool}: {len(times)} runs, of {1000 * np.median(times or 0):.0f} ms at the median")
    print(f"Planted faults found: {planted}")
    print(f"Launches: {dict(Counter(outcome for row in rows for outcome, _ in row['launches']))}")
    print(f"Rewrites: {dict(outcomes)}, in {monotonic() - start:.0f} s")
    return all(planted.values()) and not outcomes["FAILED"] and not outcomes["unfinished"]


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("jobs", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seconds", type=float, default=100, help="stop running kernels after this long")
    parser.add_argument("--arch", default="sm_90", help="the GPU's architecture")
    parser.add_argument("--worker", type=Path, help="the script gives this to its own processes")
    options = parser.parse_args()
    if options.worker:
        ordered, is_compared = json.loads((options.worker / "order").read_text(encoding="utf-8"))
        work(load(options.jobs), options.out, ordered, is_compared, options.worker / "notes")
    else:
        sys.exit(not main(options.jobs, options.out, options.seconds, options.arch))
