"""The 53 colour and texture features that saliency starts from (section 3.1)."""

import cv2
import numpy as np
from scipy import fft

STEERABLE_OCTAVES = (-2, -3, -4)
"""The middle of each band of the steerable pyramid, as log2 of its cycles per pixel."""
NUM_STEERABLE_DIRECTIONS = 4
GABOR_FREQUENCIES = (1 / 4, 1 / 8, 1 / 16)
"""In cycles per pixel."""
NUM_GABOR_DIRECTIONS = 12
MARGIN = 8
"""The FFT wraps a picture round. This many mirrored pixels keep the opposite edge out of the responses."""


def pixel_features(bgr: np.ndarray) -> np.ndarray:
    """Describe each pixel by its colour and by the texture around it.

    Args:
        bgr: (H, W, 3) uint8.

    Returns:
        (53, H, W), in units of 255 grey levels: R, G, B, hue, saturation, then the magnitudes of 12 steerable
        bands and of 36 Gabor filters.
    """
    hue_and_saturation = cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV_FULL)[..., :2]
    colour = np.dstack([bgr[..., ::-1], hue_and_saturation]).transpose(2, 0, 1)

    grey = np.pad(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY).astype(np.float32), MARGIN, "symmetric")
    height, width = grey.shape
    u, v = np.meshgrid(fft.fftfreq(width).astype(np.float32), fft.fftfreq(height).astype(np.float32))
    filters = np.array([*_steerable_filters(u, v), *_gabor_filters(u, v)], np.float32)
    spectrum = fft.fft2(grey - grey.mean())
    texture = np.abs(fft.ifft2(spectrum * filters))[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    return np.concatenate([colour, texture]) / 255


def _steerable_filters(u: np.ndarray, v: np.ndarray) -> list[np.ndarray]:
    """Compute a steerable pyramid's responses at the frequencies `u` along x and `v` along y, octave by octave."""
    octave = np.log2(np.maximum(np.hypot(u, v), 1e-6))
    direction = np.arctan2(v, u)
    angles = [np.pi * step / NUM_STEERABLE_DIRECTIONS for step in range(NUM_STEERABLE_DIRECTIONS)]
    rings = [np.cos(np.pi / 2 * np.clip(octave - middle, -1, 1)) for middle in STEERABLE_OCTAVES]
    wedges = [np.cos(direction - angle) ** 3 for angle in angles]
    return [ring * wedge for ring in rings for wedge in wedges]


def _gabor_filters(u: np.ndarray, v: np.ndarray) -> list[np.ndarray]:
    """Compute the Gabor filters' responses at the frequencies `u` along x and `v` along y, scale by scale."""
    filters = []
    for frequency in GABOR_FREQUENCIES:
        sigma = frequency / 4
        for angle in np.linspace(0, np.pi, NUM_GABOR_DIRECTIONS, endpoint=False, dtype=np.float32):
            squared_distance = (u - frequency * np.cos(angle)) ** 2 + (v - frequency * np.sin(angle)) ** 2
            # The filter passes only one of a wave's two mirrored frequencies, so a gain of 2 gives its amplitude.
            filters.append(2 * np.exp(-squared_distance / (2 * sigma**2)))
    return filters
