"""Draws the README's picture: what the shipped models make of a generated scene.

Usage: python examples/picture.py docs/picture.jpg
"""

import sys

import cv2
import numpy as np

import pano360
import zoo
from pano360.rendering.overlay import overlay
from pano360.writing import write_picture
from zoo.synthetic.dancer_scenes import Scene

HEIGHT = 300


def main(out: str) -> None:
    (panorama,) = Scene(3, yaw=75, pitch=0).frames(None, (2048, 1024), np.zeros(1))
    view, saliency = zoo.best_view(panorama), zoo.predict_saliency(panorama)
    small = cv2.resize(panorama, (2 * HEIGHT, HEIGHT), interpolation=cv2.INTER_AREA)
    framed = pano360.project(panorama, view.yaw, view.pitch, view.fov, size=(HEIGHT * 4 // 3, HEIGHT))
    gap = np.full((HEIGHT, 8, 3), 255, np.uint8)
    write_picture(out, np.hstack([small, gap, overlay(small, saliency), gap, framed]))


if __name__ == "__main__":
    main(sys.argv[1])
