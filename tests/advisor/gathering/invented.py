"""An invented GPU, whose times follow other formulas than the rules' and are no measurement of anything."""

from functools import cache
from itertools import islice
from random import Random

from aristotle.costmodel.gathering.stored import GatheringPair, figures_of
from aristotle.device.probing.gathering_pairs import further_shapes, points, surveyed
from aristotle.store.connection import connect
from aristotle.store.places import user_database
from aristotle.store.probes import VariantResult, stamped, store_probe
from aristotle.store.writing import add_platform


def time_us(work, is_gathered):
    rest = work.rest
    sent = [(own, own.flush if is_gathered else own.direct) for own in work.gathered]
    local = [own.local for own in work.gathered if is_gathered]
    queue = max(1.4 * made.line_packets / min(own.windows, max(1, 1000 / own.run)) for own, made in sent)
    passes = sum(own.passes + own.adding_repeats + 5 * own.wide_repeats + own.cells / 16 for own in local)
    each_group = (
        queue,
        sum(made.packets for _, made in sent) / 30,
        passes / 130,
        0.6,
        rest.group_items * (rest.rounds + 0.3 + 0.5 * is_gathered + rest.plain_ops / 100) / 500,
    )
    return 4.5 + max(rest.groups * max(each_group), rest.moved_bytes / 2500) / 1000


@cache
def pairs(shapes, each):
    random, found = Random(1), []
    for shape in islice(further_shapes(is_group_compiled=False), shapes):
        for point in islice(points(shape, (16, 26), 1024, random), each):
            if survey := surveyed(point, 48 * 1024):
                work = survey.work(survey.windows, point.data)
                times = (time_us(work, variant) * random.lognormvariate(0, 0.01) for variant in (False, True))
                found.append(GatheringPair(shape.family, work, *times))
    return found


def store(known, probe, rows):
    """As if the user had probed a device of this platform's hardware."""
    user_database().parent.mkdir(parents=True, exist_ok=True)
    with connect(user_database(), create=True) as connection:
        add_platform(connection, known.platform.device, known.platform.rates, [known.name])
        ((name,),) = connection.execute("SELECT name FROM platforms").fetchall()
        store_probe(connection, name, [stamped(probe, 1, VariantResult(key, "ok", row)) for key, row in rows.items()])


def gathering_rows():
    return {str(number): figures_of(pair) for number, pair in enumerate(pairs(38, 4))}
