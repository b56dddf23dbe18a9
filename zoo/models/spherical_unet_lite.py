"""A U-Net with a small pretrained encoder and a decoder of crown convolutions."""

import keras

import layers
from pano360.errors import InputError
from pano360.support.outputs import PathLike
from zoo.models.backbones.mobilenet import STRIDE, mobilenet
from zoo.models.readout import readout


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
    blended = layers.MapBlend(memory, motion_gain, name="blend")(still, layers.PreviousMap(step, name="step")(previous))
    saliency = layers.PeakNormalization(name="saliency")(blended)
    return keras.Model({"panorama": panorama, "previous": previous}, {"saliency": saliency}, name=name)
