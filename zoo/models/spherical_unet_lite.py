"""A U-Net with a small pretrained encoder and a decoder of crown convolutions."""

from __future__ import annotations

from pano360.errors import InputError
from pano360.support.outputs import PathLike
from zoo.models.backbones.mobilenet import STRIDE, mobilenet
from zoo.models.deferred import keras, layers
from zoo.models.motion_blend import with_motion_blend
from zoo.models.presets import Preset, Recipe
from zoo.models.readout import readout
from zoo.models.registry import SHIPPED_WEIGHTS, register
from zoo.models.spec import Spec


def spherical_unet_lite(
    name: str,
    height: int,
    band: int,
    spread: float,
    exponent: float,
    step: float,
    memory: float,
    motion_gain: float,
    backbone_weights: PathLike | None,
) -> keras.Model:
    """`panorama` (batch, height, 2 * height, 3) and `previous` -> `saliency`, on a grid 8 times coarser.

    Args:
        band: The rows around the equator that the encoder sees. Beyond them, the prior leaves little to decide.
        spread: See `layers.EquatorPrior`, as for `exponent`.
        step: Seconds from the previous map to the frame.
        memory: The previous map's share of the new one.
        motion_gain: See `layers.MapBlend`.
        backbone_weights: A folder with MobileNet's weights, in place of the hub.
    """
    if not 2 * STRIDE <= band <= height or height % (2 * STRIDE) or band % (2 * STRIDE):
        raise InputError(f"height and band must be multiples of 64, with band the smaller, not {height} and {band}.")
    encoder = mobilenet(backbone_weights, (band, 2 * height))
    panorama = keras.Input((height, 2 * height, 3), name="panorama")
    features = encoder(keras.layers.Cropping2D(((height - band) // 2, 0))(panorama))
    gaze, _ = readout(encoder.output_shape, height // 8)(features)
    still = layers.EquatorPrior(spread, exponent, name="prior")(gaze)
    previous = keras.Input(still.shape[1:], name="previous")
    blend = layers.MapBlend(memory, motion_gain, name="blend")
    blended = blend(still, layers.PreviousMap(step, name="step")(previous))
    saliency = layers.PeakNormalization(name="saliency")(blended)
    model = keras.Model({"panorama": panorama, "previous": previous}, {"saliency": saliency}, name=name)
    spec = Spec.saliency((height, 2 * height), step)
    return with_motion_blend(model, spec, blend, parts={"encoder": encoder.name, "prior": "prior"})


PAPER = Preset(
    Recipe(epochs=3, batch_size=4, learning_rate=8e-3, halve_every=1, l2=1e-5),
    {
        "height": 512,
        "band": 320,
        "spread": 18.0,
        "exponent": 0.7,
        "step": 0.2,
        "memory": 0.7,
        "motion_gain": 4.0,
        "backbone_weights": None,
    },
    {"sigma": 3.34, "tuned_blocks": 0},
)

register(
    "spherical_unet_lite",
    spherical_unet_lite,
    "A MobileNetV3 encoder with a crown decoder",
    spec=Spec.saliency((512, 1024), step=0.2),
    presets={"paper": PAPER, "demo": PAPER.changed({"epochs": 2, "height": 256, "band": 192})},
    objective="density",
    weights=SHIPPED_WEIGHTS / "spherical_unet_lite.safetensors",
)
