from aristotle.store.connection import connect
from aristotle.store.places import shipped_places, user_database
from aristotle.store.writing import Recorder, add_platform, find_platform

UNREACHABLE_RATE = 1e15


def store_platform(device, **rates):
    """As if it had been probed and tuned, with rates so low that its kernels are small."""
    platform = next(place.platform for place in shipped_places() if place.platform.name == "xeon-pocl")
    user_database().parent.mkdir(exist_ok=True)
    with connect(user_database(), create=True) as connection:
        add_platform(connection, device, platform.rates._replace(cached_loads_per_ns=0.5, **rates), [])
        Recorder(connection, find_platform(connection, device)[0]).set_recipe(platform.recipe)
