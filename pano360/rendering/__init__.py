"""The virtual camera, which turns a plan into a video; its stabiliser; and heat-map overlays."""

from pano360.rendering.renderer import check_output, output_size, render

__all__ = ["check_output", "output_size", "render"]
