"""Every number by which a source is judged to be tilted, and by how much."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LevelSettings:
    """Angles are degrees. Those for one picture were chosen on panoramas held out from the head's training."""

    # One picture.
    vote_error: float = 0.56
    """The error of a whole sphere's votes, over that which their weights give for the few cells of a training jury."""
    settled: float = 5.0
    """The model looks again, at the sphere as levelled so far, until its answer moves by less than this."""
    most_passes: int = 3
    upright_favour: float = 1.25
    """Where a scene passes for level either way up, upside down must be this many times surer."""
    vertical_shares: tuple[float, ...] = (0.0, 0.1, 0.3, 0.6)
    """The shares of a scene's nearly upright segments that may be truly vertical. Each is as likely as the others."""
    line_lean: float = 1.5
    """The deviation of a vertical thing from the vertical."""
    line_noise: float = 0.1
    """The deviation of a segment's end from its line."""
    line_weight: float = 0.3
    """What a segment counts for. It is under 1 because one pole or wall gives several."""

    # Whether to level.
    probes: int = 4
    """How many frames of a source are looked at first. If none is tilted, the source is level."""
    tripod_lean: float = 2.0
    """The root mean square of the tilt of a camera that was set up to be level."""
    significance: float = 3.0
    """A tilt is taken out if it is this many times what the error and `tripod_lean` together explain."""
    largest_error: float = 10.0
    """An estimate that is less sure than this is no evidence of a tilt."""

    # A camera that moves.
    still_within: float = 0.5
    """A camera that has turned by less between each two probes stands still."""
    look_seconds: float = 1.0
    """From one look of the model to the next."""
    drift: float = 0.1
    """The variance, in square degrees, that the tracked orientation gains for each degree that the camera turns."""
    blind_drift: float = 200.0
    """The same for each second in which nothing can be tracked, as in the dark."""


DEFAULTS = LevelSettings()
