"""The faces of a cube map, and where on them a direction lies."""

import numpy as np

from pano360.coordinates import rotation

FACES = {"r": (90, 0, 0), "l": (-90, 0, 0), "u": (0, 90, 0), "d": (0, -90, 0), "f": (0, 0, 0), "b": (180, 0, 0)}
"""Yaw, pitch and roll of the camera that sees each face, by its initial."""
EAC_FACES = ((-90, 0, 0), (0, 0, 0), (90, 0, 0), (0, -90, 90), (180, 0, -90), (0, 90, 90))
"""The same for the faces of an equi-angular cube map (EAC), row by row."""


def locate_on_faces(rays: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which of six faces (6, 3) each ray (3, ...) meets, and where, from -1 to 1 across and down."""
    cameras = np.rint(rotation(*faces.T)).astype(rays.dtype)
    # A ray belongs to the face whose camera points most nearly along it.
    face = np.argmax(np.einsum("fi,i...->...f", cameras[:, :, 2], rays), axis=-1)
    right, up, forward = np.einsum("...ij,i...->j...", cameras[face], rays)
    return face, right / forward, -up / forward


def locate_on_eac(rays: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which of EAC's two rows each ray (3, ...) meets, and where, from -1 to 1 across and down the whole row."""
    face, x, y = locate_on_faces(rays, np.array(EAC_FACES))
    return face // 3, (np.arctan(x) * (4 / np.pi) + 2 * (face % 3) - 2) / 3, np.arctan(y) * (4 / np.pi)


def in_cell(place: np.ndarray, cell: np.ndarray | int, cells: int, padding: float, length: int) -> np.ndarray:
    """Pixel positions of places from -1 to 1 in one of several equal cells along a side."""
    position = ((cell + 0.5) / cells + place * (0.5 / cells - padding)) * length - 0.5
    # Neighbouring cells need not be neighbours on the sphere, so a sample stays inside its own.
    return np.clip(position, np.ceil(cell * length / cells), np.floor((cell + 1) * length / cells) - 1)
