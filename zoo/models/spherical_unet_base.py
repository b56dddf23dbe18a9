"""A saliency model with DINOv2-small for its encoder, a decoder of crown convolutions, and learned dynamics."""

from __future__ import annotations

from pano360.errors import InputError
from pano360.glimpses import PANORAMA_SIZE
from pano360.support.outputs import PathLike
from zoo.models.backbones.dinov2 import TAPS, dinov2, sphere_features
from zoo.models.base_heads import AROUND, DEMO, Heads, grey_frame, panorama_size, prior_inputs
from zoo.models.deferred import keras, layers, ops
from zoo.models.presets import Preset, Recipe
from zoo.models.registry import SHIPPED_WEIGHTS, register
from zoo.models.spec import Spec, with_spec
from zoo.models.tasks import SALIENCY
from zoo.models.up_head import up_signature

NAME = "spherical_unet_base"


def spherical_unet_base(
    name: str,
    around: int,
    taps: tuple[int, ...],
    spread: float,
    subject_spread: float,
    exponent: float,
    step: float,
    refresh: int,
    backbone_weights: PathLike | None,
) -> keras.Model:
    """`panorama` and `previous` -> `saliency` (batch, around, 2 * around, 1).

    Its own signatures are `subjects` (see `zoo.models.base_heads.Heads`), `video` and `carry` (see `_video_graphs`),
    and `up` (see `zoo.models.up_head`).

    Args:
        around: Patches around the equator. The panorama has 128 / 9 pixels to a patch.
        taps: The blocks of the backbone whose outputs are read.
        spread: See `layers.SubjectPrior`, as for `subject_spread` and `exponent`.
        step: Seconds from the previous map to the frame.
        refresh: In video, the backbone runs once in this many steps.
        backbone_weights: A folder with DINOv2's weights, in place of the hub.
    """
    if not (step > 0 and refresh >= 1):
        raise InputError(f"step must be above zero and refresh at least 1, not {step} and {refresh}.")
    size, backbone, heads = panorama_size(around), dinov2(backbone_weights, taps), Heads.create(around)
    prior = layers.SubjectPrior(spread, subject_spread, exponent, name="prior")
    dynamics = layers.GazeDynamics(name="dynamics")

    def still_of(panorama: keras.KerasTensor) -> keras.KerasTensor:
        """The frame's map, and two cues that video may weigh further: the log of the gaze, and the heads."""
        features = sphere_features(backbone, panorama, around)
        density, grids = heads.density(features), heads.subject_grids(features, 360 / around)
        finer = layers.SphericalResize(density.shape[1:3])
        subjects, head = ops.split(finer(ops.concatenate([prior_inputs(grids), grids["head"]], axis=-1)), [2], axis=-1)
        return ops.concatenate([prior(density, subjects), ops.log(density + 0.1), head], axis=-1)

    panorama = keras.Input((*size, 3), name="panorama")
    still = still_of(panorama)
    previous = keras.Input((*still.shape[1:3], 1), name="previous")
    saliency = layers.PeakNormalization(name="saliency")(dynamics(still, _softened(still), previous))
    model = keras.Model({"panorama": panorama, "previous": previous}, {"saliency": saliency}, name=name)

    frame = keras.Input((*size, 3), dtype="uint8", name="panorama")
    signatures = _video_graphs(frame, still_of(frame), dynamics, step)
    signatures["subjects"] = heads.subjects_signature(frame, sphere_features(backbone, frame, around))
    signatures["up"] = up_signature(backbone)
    # Gaze records hold nothing that could train these.
    for layer in (heads.subjects.projection, heads.subjects.decoder, heads.appearance, dynamics):
        layer.trainable = False
    spec = Spec.saliency(size, step, refresh)
    return with_spec(model, spec, signatures, parts={"encoder": backbone.name, "prior": prior.name})


def dynamics_of(model: keras.Model) -> layers.GazeDynamics:
    """The layer of a `spherical_unet_base` that joins the still map, motion and the previous map."""
    return model.get_layer("dynamics")


def flow_of(model: keras.Model) -> dict[str, keras.KerasTensor]:
    """The `motion` and the `origins` that optical flow gives inside both video graphs of a `spherical_unet_base`."""
    # Keras lists a layer's outputs in the order of their names.
    outputs = layers.saved_signatures(model)["video"].get_layer("flow").output
    return dict(zip(("motion", "origins"), outputs, strict=True))


def _softened(still: keras.KerasTensor) -> keras.KerasTensor:
    """The map of a still picture, over which the gaze has time to wander: blurred by about a patch."""
    height, width = still.shape[1:3]
    return layers.SphericalResize((height, width))(layers.SphericalResize((height // 2, width // 2))(still[..., :1]))


def _video_graphs(
    frame: keras.KerasTensor, fresh: keras.KerasTensor, dynamics: layers.GazeDynamics, step: float
) -> dict[str, keras.Model]:
    """`video` maps a frame with the backbone. `carry` does without: optical flow moves the last `still` along.

    Beside `panorama` and the `previous` map, both take `glance`: the previous frame, small and grey, or zeros.
    """
    height, width = fresh.shape[1:3]
    glance = grey_frame(frame, 2 * height)
    inputs = {
        "panorama": frame,
        "previous": keras.Input((height, width, 1), name="previous"),
        "glance": keras.Input(glance.shape[1:], name="glance"),
    }
    has_history = ops.max(inputs["glance"], axis=(1, 2), keepdims=True) > 0
    before = ops.where(has_history, inputs["glance"], glance)
    rotation = layers.CameraRotation.for_rows(2 * height)(before, glance)
    flow = layers.SphericalFlow(name="flow")(before, glance, rotation)
    previous = layers.SphericalWarp()(inputs["previous"], flow["origins"])

    def outputs(still: keras.KerasTensor) -> dict[str, keras.KerasTensor]:
        saliency = layers.PeakNormalization()(dynamics(still, _softened(still), previous, flow["motion"]))
        return {"saliency": saliency, "glance": glance, "still": still, "step": ops.ones_like(glance[:, 0, 0]) * step}

    stale = keras.Input(fresh.shape[1:], name="still")
    carried = layers.SphericalWarp()(stale, flow["origins"])
    return {
        "video": keras.Model(inputs, outputs(fresh), name="video"),
        "carry": keras.Model(inputs | {"still": stale}, outputs(carried), name="carry"),
    }


PAPER = Preset(
    Recipe(epochs=3, batch_size=4, learning_rate=2e-3, halve_every=1, l2=1e-5, micro_batch=1),
    {
        "around": AROUND,
        "taps": TAPS,
        "spread": 18.0,
        "subject_spread": 40.0,
        "exponent": 0.7,
        "step": 0.2,
        "refresh": 5,
        "backbone_weights": None,
    },
    {"sigma": 3.34, "tuned_blocks": 0},
)

register(
    NAME,
    spherical_unet_base,
    "A DINOv2-small encoder with a crown decoder",
    spec=Spec(
        SALIENCY,
        PANORAMA_SIZE[::-1],
        step=PAPER.config["step"],
        subjects=True,
        refresh=PAPER.config["refresh"],
        up=True,
    ),
    presets={"paper": PAPER, "demo": PAPER.changed({"epochs": 2, "micro_batch": 0, **DEMO})},
    objective="density",
    weights=SHIPPED_WEIGHTS / f"{NAME}.safetensors",
)
