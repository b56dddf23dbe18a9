"""A model for apps: panoramas of any size in, the answer out, with nothing left for the caller to do."""

import keras

from export.graph import VIEW_OUTPUTS
from layers.shared_layer import SharedLayer
from layers.still_resampler import StillResampler
from zoo.inference.signatures import DEFAULT_SIGNATURE, signatures_of
from zoo.models.keras_settings import standard_keras
from zoo.models.spec import spec_of
from zoo.models.tasks import VIEW_SCORING


@standard_keras()
def standalone(model: keras.Model) -> keras.Model:
    """uint8 panoramas (batch, H, W, 3) -> `best_view` and `best_score`, or `saliency`, on the model's weights."""
    spec = spec_of(model)
    panorama = keras.Input((None, None, 3), dtype="uint8", name="panorama")
    if spec.task == VIEW_SCORING:
        search = _saveable(signatures_of(model)["search"])
        found = search({"panorama": StillResampler(spec.size, spec.frames)(panorama)})
        outputs = {name: found[name] for name in VIEW_OUTPUTS}
    else:
        map_still = _saveable(signatures_of(model)[DEFAULT_SIGNATURE])
        outputs = map_still({"panorama": StillResampler(spec.size)(panorama)})
    return keras.Model(panorama, outputs, name=model.name)


def _saveable(graph: keras.Model) -> keras.Model:
    """The graph with its real layers in place of the stand-ins by which it was saved beside its model."""
    clones: dict[int, keras.Operation] = {}

    def real(operation: keras.Operation) -> keras.Operation:
        if isinstance(operation, SharedLayer):
            return operation.layer
        # A graph that is called twice is cloned once, because a file cannot hold a layer in two graphs.
        if isinstance(operation, keras.Model) and id(operation) not in clones:
            clones[id(operation)] = keras.models.clone_model(operation, clone_function=real)
        return clones.get(id(operation), operation)

    return real(graph)
