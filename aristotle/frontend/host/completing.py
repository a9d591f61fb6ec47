"""A source file with what its project and its host code add to it."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from aristotle.frontend.host.elsewhere import launches_elsewhere
from aristotle.frontend.host.functions import host_launches
from aristotle.frontend.project.includes import needs_cpp20, pyopencl_folders, search_includes
from aristotle.frontend.project.languages import kernel_names
from aristotle.frontend.project.settings import HostLaunch
from aristotle.frontend.project.sources import Source

_BUILT_IN = re.compile(r"((unsigned|signed|long|short|int|char|float|double|bool|half|__half|u?int\d+_t)\d? ?)+")


def completed(source: Source) -> Source:
    given = source.input._replace(include_folders=source.input.include_folders + pyopencl_folders(source.input))
    folders, reached = search_includes(given) if given.path else ((), frozenset())
    is_newer = given.language != "opencl" and not given.standard and needs_cpp20(given.text, reached)
    given = given._replace(include_folders=given.include_folders + folders, standard=20 if is_newer else given.standard)
    launches: list[HostLaunch] = []
    if source.embedded:
        from aristotle.frontend.host.python import python_launches  # few files need it

        launches = python_launches(source.text, given.language)
        launches += host_launches(given) if given.language != "opencl" else ()  # as `load_inline` has them
    elif given.language != "opencl":
        launches = host_launches(given)
        launched = {launch.kernel for launch in launches}
        others = [kernel for kernel in dict.fromkeys(kernel_names(given.text)) if kernel not in launched]
        launches += launches_elsewhere(given, others) if others and given.path else ()
    by_kernel: dict[str, list[HostLaunch]] = {}
    for launch in launches:
        by_kernel.setdefault(launch.kernel, []).append(launch)
    instances = (instance for own in by_kernel.values() for instance in _instances(own[0]))
    near = " ".join(f"-I {os.path.relpath(folder, os.path.dirname(given.path))}" for folder in folders)
    assumed = (f"{near}, from the file's folder, where the project has its missing headers",) if folders else ()
    return replace(source, input=given._replace(launched=tuple(instances)), host_launches=by_kernel, assumed=assumed)


def _instances(launch: HostLaunch) -> list[str]:
    """As written, and then with `float` for each name, which may be a parameter of the host's own template."""
    if not launch.instance:
        return []
    plain = ["float" if isinstance(part, str) and not _BUILT_IN.fullmatch(part) else part for part in launch.instance]
    spelled = (", ".join(map(str, parts)) for parts in (launch.instance, plain))
    return [f"{launch.kernel}<{arguments}>" for arguments in dict.fromkeys(spelled)]


def launch_of(kernel: str, launches: Sequence[HostLaunch]) -> HostLaunch | None:
    """The first that can be of this instance, but one with a constant block before any other."""
    words = kernel.partition("<")[2].removesuffix(">").split(", ")
    numbers = [{"true": 1, "false": 0}.get(word, int(word) if word.lstrip("-").isdigit() else None) for word in words]

    def fits(launch: HostLaunch) -> bool:
        pairs = zip(launch.instance, numbers, strict=False)
        return all(ours is None or isinstance(theirs, str) or theirs == ours for theirs, ours in pairs)

    fitting = sorted(filter(fits, launches), key=lambda launch: not all(side.is_const for side in launch.block))
    return fitting[0]._replace(is_only=len({launch.block for launch in fitting}) == 1) if fitting else None
