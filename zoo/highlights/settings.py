"""Every number by which the planner chooses moments, subjects and the camera's path."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PlannerSettings:
    """Angles are degrees of arc, and times are seconds. Costs are in nats: a cost of 1 is a factor of e in interest."""

    # The closer look.
    frame_rate: int = 6
    """Frames a second between which optical flow carries subjects. The model sees one of them each second."""
    gaze_blur: float = 5.0
    """The deviation of the kernel that averages gaze, so that a near subject draws no more than a far one."""
    least_chance: float = 0.4
    """How surely a cell must belong to a subject to vote for where its head is."""
    most_subjects: int = 12
    most_places: int = 4
    """Peaks of gaze that are no person, vehicle or animal, such as a landmark."""
    place_radius: float = 6.0
    slowest_motion: float = 0.5
    """The speed, in head radii a second, at which a subject counts as half moving."""

    # Tracking.
    longest_gap: int = 4
    """The most seconds between two sightings of one subject."""
    link_distance: float = 5.0
    """Beyond a head's radius, the miss between two trails that costs 1."""
    fastest_subject: float = 60.0
    """Degrees a second. A jump at this speed, which optical flow may lose, costs 1 more than `flow_failure_cost`."""
    flow_failure_cost: float = 2.0
    appearance_cost: float = 4.0
    """For each unit of cosine distance between the appearance of two sightings."""
    gap_cost: float = 0.6
    """For each second in which a subject was not seen."""
    most_link_cost: float = 5.0

    # Who.
    eye_level_spread: float = 30.0
    """Interest is weighed by sech(pitch / spread), and that of a place by its square, against logos and tripods."""
    place_weight: float = 0.3
    motion_gain: float = 4.0
    sound_gain: float = 2.0
    """What lies in the direction of wholly direct ambisonic sound counts `1 + sound_gain` times."""
    sound_spread: float = 25.0
    least_directness: float = 0.45
    heading_gain: float = 2.0
    heading_spread: float = 35.0
    owner_head_radius: float = 8.5
    """A head that looks this large is within arm's reach."""
    owner_doubt: float = 3.0
    """The error of a head's radius, over which the owner's weight sets in."""
    owner_weight: float = 0.2
    picture_weight: float = 0.5
    """Of a subject who never stirs, and may be a portrait, a statue or a parked car."""
    least_stir: float = 0.1
    """The median motion, from 0 to 1, from which a subject counts in full."""
    performing_motion: float = 0.6
    """Someone within arm's reach who moves this much, from 0 to 1, is performing."""
    hidden_weight: float = 0.5
    """For each second from a sighting, while a subject is out of sight between two."""
    absent_weight: float = 0.1
    """For each second before its first sighting or after its last, when the camera would not know where to look."""
    cut_cost: float = 4.0
    handover_cost: float = 1.0
    """Of passing from one subject to another with no cut, and as much again at `longest_handover`."""
    longest_handover: float = 20.0

    # Framing.
    usual_angle: float = 90.0
    """The angle of the frame's longer side for something of unknown size."""
    widest_angle: float = 105.0
    narrowest_angles: tuple[float, float] = (45.0, 70.0)
    """The range of the longer side's least angle, which follows the source's detail."""
    least_pixels: float = 720.0
    """Of the source, along the frame's longer side."""
    body_room: float = 1.4
    """The frame is this many times as large as a subject's body."""
    head_room: float = 4.0
    """The frame is at least this many times as wide as a person's head."""
    group_share: float = 0.6
    """Someone near the subject, with this share of its interest, is framed with it."""
    head_height: float = 0.4
    """The highest that a head is placed by choice, from 0 at the frame's centre to 1 at its top."""
    safe_share: float = 0.75
    """The share of the frame, across and down, inside which a head is kept."""
    lowest_edge: float = -60.0
    """The pitch below which the frame's bottom edge goes only for a head. Tripods, sticks and logos lie there."""
    lead_seconds: float = 0.4
    avoid_margin: float = 6.0
    """By this much the frame's edges clear an avoided direction. At a corner it still exceeds a steady shot's turn."""

    # The camera's path: costs for each degree, as in Grundmann et al., "Auto-Directed Video Stabilization with Robust
    # L1 Optimal Camera Paths" (CVPR 2011).
    dead_zone: float = 0.25
    """The share of the frame within which the camera does not mind being off its ideal aim."""
    speed_cost: float = 1.0
    acceleration_cost: float = 0.5
    jerk_cost: float = 0.1
    centring_cost: float = 0.1
    """For each second off the ideal aim, which only settles where a still camera stands."""
    drift_cost: float = 1.0
    """For each second outside the dead zone."""
    unsafe_cost: float = 20.0
    """For each second for which the head is outside the safe part of the frame."""

    # The camera with one view for each segment, which the papers' models drive. Models score on different scales, so
    # its prices are shares of what a good view gains over an ordinary one.
    largest_step: float = 30.0
    """The most by which yaw or pitch changes from one segment to the next with no cut, as in the CVS paper."""
    pan_price: float = 0.08
    """Of the largest step."""
    cut_price: float = 0.2
    still_within: float = 9.0
    """How far the best view may wander before the camera follows."""

    # When.
    shortest_shot: float = 2.0
    most_segments: int = 15
    default_share: float = 0.25
    """Of the source, for a reel whose length is not given."""
    burst_gain: float = 0.3
    burst_loudness: tuple[float, float] = (6.0, 16.0)
    """The LU above the sound around it from which a burst counts, and at which it counts in full."""
    disturbance: float = 0.2
    """The change over a second that no motion explains, over the picture's contrast, that halves a moment's score."""
    tumble: float = 40.0
    """The camera's speed of tilting and rolling, in degrees a second, that does so too."""
    repeat_penalty: float = 0.6
    """The share of its lead over the median moment that an exact repeat loses, so that it still beats a dull one."""
    same_moment_seconds: float = 15.0
    same_source_weight: float = 0.7
    """In a trip, each moment that is taken from a file multiplies the scores of its others by this."""
    alike: tuple[float, float] = (0.6, 0.95)
    """The cosine similarity from which two moments begin to be repeats, and at which they are exact ones."""
    extra_looks: float = 0.5
    """At most this share more moments than the reel needs get the closer look."""
    owner_share: float = 1 / 3
    edge_slack: float = 1.0
    """How far a shot may start or end from its segment's edge."""
    pause_bonus: float = 0.15
    """The share of a shot's mean action that it is worth to start, or to end, in a pause of the sound."""
    edge_cost: float = 0.02
    """The share of its mean action that a shot gives up for each second by which it differs from its segments."""
    same_frame_angle: float = 20.0
    """Two shots in a row that point this near each other differ in width by `width_change`."""
    width_change: float = 1.4

    @property
    def of_closer_look(self) -> tuple[float, ...]:
        """The settings on which cached looks depend."""
        return (
            self.frame_rate,
            self.gaze_blur,
            self.least_chance,
            self.most_subjects,
            self.most_places,
            self.place_radius,
            self.slowest_motion,
        )


DEFAULTS = PlannerSettings()
