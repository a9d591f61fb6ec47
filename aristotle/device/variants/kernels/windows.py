"""Families whose work-items read their neighbours' elements."""

from aristotle.device.variants.kernels.writing import GeneratedKernel, KernelWriter, counted

_MOST_IMAGE_TAPS = 4e9  # so that no kernel as given takes much over a millisecond
_PIXELS = {"": 6, "uchar": 2, "short": 1}


def _image(k: KernelWriter, taps: int, element: str = "", channels: int = 1) -> None:
    side = min(8192, (_MOST_IMAGE_TAPS / taps) ** 0.5) / channels**0.5
    k.size("w", k.extent(side / 4, side))
    k.size("h", k.extent(side / 4, side))
    k.array("in", element)
    k.array("out", element if k.chance(0.7) else "", is_written=True)


def _bordered(border: str, place: str, size: str) -> str:
    if border == "clamp":
        return f"min(max({place}, 0), {size} - 1)"
    if border == "mirror":
        return f"({place} < 0 ? -({place}) : {place} >= {size} ? 2 * {size} - 2 - ({place}) : {place})"
    return place


def _window(k: KernelWriter, across: int, down: int, is_fixed: bool = True, apart: int = 1) -> GeneratedKernel:
    taps = (2 * across + 1) * (2 * down + 1)
    _image(k, taps, k.weighted(_PIXELS))
    border = k.pick("clamp", "clamp", "zero", "zero", "mirror", "skip" if is_fixed and across == down else "clamp")
    places, tests, place = [], [], "0"
    for id_, step, size, radius in (("y", "j", "h", down), ("x", "i", "w", across)):
        moved = f"{id_} + {step}" + (f" * {apart}" if apart > 1 else "")
        places.append(f"int p{id_} = {_bordered(border, moved, size) if radius else id_};")
        if radius:
            k.size(f"R{id_}", radius, is_fixed)
            tests.append(f"p{id_} >= 0 && p{id_} < {size}")
            place = f"{step} + R{id_}" if place == "0" else f"({place}) * (2 * Rx + 1) + i + Rx"
    value = "in[py * w + px]"
    if k.chance(0.65):
        k.weights("f", taps)
        value += f" * f[{place}]"
    body = "\n".join(places) + (f"\nif ({' && '.join(tests)}) " if border == "zero" else "\n") + f"sum += {value};"
    for step, id_, radius in (("i", "x", across), ("j", "y", down)):
        body = counted(step, f"R{id_} + 1", body, f"-R{id_}") if radius else body
    body = f"{k.real} sum = 0;\n{body}\n{k.worked('sum')}out[y * w + x] = sum / {taps};"
    return k.finish(("w", "h"), body, across * apart * (border == "skip"))


def square_window(k: KernelWriter) -> GeneratedKernel:
    radius = k.pick(1, 1, 2, 2, 3, 4)
    return _window(k, radius, radius)


def large_window(k: KernelWriter) -> GeneratedKernel:
    return _window(k, k.pick(3, 4, 5, 6, 8), k.pick(2, 4, 5, 6))


def row_window(k: KernelWriter) -> GeneratedKernel:
    return _window(k, k.pick(1, 2, 4, 8, 12, 16), 0, k.chance(0.7))


def column_window(k: KernelWriter) -> GeneratedKernel:
    return _window(k, 0, k.pick(1, 2, 4, 8, 12, 16), k.chance(0.7))


def runtime_window(k: KernelWriter) -> GeneratedKernel:
    radius = k.pick(1, 2, 3, 4, 7)
    return _window(k, radius, radius, is_fixed=False)


def dilated_window(k: KernelWriter) -> GeneratedKernel:
    radius = k.pick(1, 2)
    return _window(k, radius, radius, apart=k.pick(2, 3, 4))


def listed_points(k: KernelWriter) -> GeneratedKernel:
    """A star or a ring, with each point written out."""
    radius, is_star = k.pick(1, 1, 1, 2, 4), k.chance(0.6)
    reach = range(-radius, radius + 1) if is_star else (-radius, 0, radius)
    points = [(i, j) for j in reach for i in reach if (not i * j if is_star else i or j)]
    _image(k, len(points), k.weighted(_PIXELS))
    border = k.pick("skip", "skip", "clamp")

    def at(id_: str, step: int, size: str) -> str:
        return f"({_bordered(border, f'{id_} + {step}', size)})" if step else id_

    parts = [f"0.{n + 1}f * in[{at('y', j, 'h')} * w + {at('x', i, 'w')}]" for n, (i, j) in enumerate(points)]
    for number in range(k.pick(0, 0, 1, 2)):
        k.array(f"extra{number}")
        parts.append(f"extra{number}[y * w + x]")
    body = f"{k.real} sum = {' + '.join(parts)};\n{k.worked('sum')}out[y * w + x] = sum * 0.1f;"
    return k.finish(("w", "h"), body, radius * (border == "skip"))


def weighted_by_values(k: KernelWriter) -> GeneratedKernel:
    """Much arithmetic for each tap, on the tap and the centre."""
    radius = k.size("R", k.pick(1, 2, 3, 5), k.chance(0.7))
    _image(k, 6 * (2 * radius + 1) ** 2)
    weight = k.pick(k.call("exp", "-d * d"), "1.0f / (1.0f + d * d)", k.call("fmax", "d", "(" + k.real + ")0.1f"))
    tap = f"in[{_bordered('clamp', 'y + j', 'h')} * w + {_bordered('clamp', 'x + i', 'w')}]"
    body = f"{k.real} v = {tap}, d = v - centre, g = {weight};\nsum += g * v;\nall += g;"
    body = counted("j", "R + 1", counted("i", "R + 1", body, "-R"), "-R")
    body = f"{k.real} centre = in[y * w + x], sum = 0, all = 0;\n{body}\nout[y * w + x] = sum / all;"
    return k.finish(("w", "h"), body)


def resampling(k: KernelWriter) -> GeneratedKernel:
    stride, side = k.pick(2, 2, 3, 4), k.pick(2, 3, 4)
    w, _ = (k.size(name, k.extent(2048 / stride, 8192 / stride)) for name in "wh")
    k.size("pitch", stride * w + 4)
    element = k.weighted(_PIXELS)
    k.array("in", element)
    k.array("out", element, is_written=True)
    tap = f"sum += in[({stride} * y + j) * pitch + {stride} * x + i];"
    body = counted("j", str(side), counted("i", str(side), tap))
    return k.finish(("w", "h"), f"{k.real} sum = 0;\n{body}\nout[y * w + x] = sum / {side * side};")


def line_filter(k: KernelWriter) -> GeneratedKernel:
    taps = k.pick(3, 7, 16, 31, 64, 128, 512)
    k.size("TAPS", taps, k.chance(0.6))
    most = min(2**26, 2e9 / taps)
    k.size("n", k.extent(most / 8, most))
    k.array("in")
    k.weights("f", taps)
    k.array("out", is_written=True)
    body = counted("i", "TAPS", "sum += in[x + i] * f[i];")
    return k.finish(("n",), f"{k.real} sum = 0;\n{body}\nout[x] = sum;")


def _volume(k: KernelWriter, most: int) -> None:
    k.size("w", k.extent(most / 2, most))
    k.size("h", k.extent(most / 3, most))
    k.size("d", k.extent(most / 6, most / 2))
    k.array("in")
    k.array("out", is_written=True)


def volume_star(k: KernelWriter) -> GeneratedKernel:
    radius = k.pick(1, 1, 2, 4)
    _volume(k, 512)
    steps = [
        f"{sign} {n}{stride}" for n in range(1, radius + 1) for stride in ("", " * w", " * w * h") for sign in "+-"
    ]
    parts = " + ".join(f"0.{n + 1}f * in[at {step}]" for n, step in enumerate(steps))
    body = f"int at = (z * h + y) * w + x;\n{k.real} sum = in[at] + {parts};\n{k.worked('sum')}out[at] = sum;"
    return k.finish(("w", "h", "d"), body, radius)


def volume_box(k: KernelWriter) -> GeneratedKernel:
    radius, border = k.pick(1, 1, 2), k.pick("skip", "clamp")
    _volume(k, 512 if radius == 1 else 320)
    z, y, x = (_bordered(border, place, size) for place, size in (("z + l", "d"), ("y + j", "h"), ("x + i", "w")))
    body = f"sum += in[(({z}) * h + {y}) * w + {x}];"
    for step in "ijl":
        body = counted(step, str(radius + 1), body, str(-radius))
    body = f"{k.real} sum = 0;\n{body}\nout[(z * h + y) * w + x] = sum;"
    return k.finish(("w", "h", "d"), body, radius * (border == "skip"))


def channel_window(k: KernelWriter) -> GeneratedKernel:
    """Each plane of the output sums a window over all planes of the input."""
    side, planes = k.size("S", k.pick(1, 3, 3, 5), is_fixed=True), k.size("c", k.pick(3, 8, 16, 32))
    d = k.size("d", k.pick(8, 16, 32, 64))
    most = min(1024, (2e9 / (side * side * planes * d)) ** 0.5)
    w = k.size("w", k.extent(most / 2, most))
    k.size("h", k.extent(most / 2, most))
    k.size("pitch", w + 4)
    k.array("in")
    k.array("f")
    k.array("out", is_written=True)
    tap = "sum += in[(p * (h + 4) + y + j) * pitch + x + i] * f[((z * c + p) * S + j) * S + i];"
    body = counted("p", "c", counted("j", "S", counted("i", "S", tap)))
    return k.finish(("w", "h", "d"), f"{k.real} sum = 0;\n{body}\nout[(z * h + y) * w + x] = sum;")


FAMILIES = (
    square_window, large_window, row_window, column_window, runtime_window, dilated_window, listed_points,
    weighted_by_values, resampling, line_filter, volume_star, volume_box, channel_window,
)  # fmt: skip
