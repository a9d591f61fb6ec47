"""Trains a shipped platform's model, in a checkout with an editable install.

python -m aristotle.costmodel.model.ship h100
"""

import sys

from aristotle.costmodel.model.current import retrain
from aristotle.costmodel.model.storage import save_model
from aristotle.store.places import shipped_places

if __name__ == "__main__":
    for place in shipped_places():
        if place.platform.name in sys.argv[1:]:
            trained = retrain(place)
            save_model(trained.stored, place.platform, place.model)
            print(place.model, trained.held_out)
