"""The 53 colour and texture features that saliency starts from (section 3.1)."""

import cv2
import numpy as np
from scipy import fft


def pixel_features(bgr: np.ndarray) -> np.ndarray:
    """(53, H, W), in units of 255 grey levels: RGB, hue, saturation, 12 steerable bands and 36 Gabor magnitudes."""
    colour = np.dstack([bgr[..., ::-1], cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV_FULL)[..., :2]])
    # Mirrored margins keep the opposite edge, which the FFT wraps round, out of the responses.
    margin = 8
    grey = np.pad(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY).astype(np.float32), margin, "symmetric")
    across, down = np.meshgrid(*(fft.fftfreq(length).astype(np.float32) for length in grey.shape[::-1]))
    filters = np.array([*steerable_bands(across, down), *gabor_bands(across, down)], np.float32)
    responses = np.abs(fft.ifft2(fft.fft2(grey - grey.mean()) * filters))[:, margin:-margin, margin:-margin]
    return np.concatenate([colour.transpose(2, 0, 1), responses]) / 255


def steerable_bands(across: np.ndarray, down: np.ndarray) -> list[np.ndarray]:
    """Frequency responses of a steerable pyramid's 3 octaves at 4 orientations."""
    octave, direction = np.log2(np.maximum(np.hypot(across, down), 1e-6)), np.arctan2(down, across)
    rings = [np.cos(np.pi / 2 * np.clip(octave - centre, -1, 1)) for centre in (-2, -3, -4)]
    wedges = [np.cos(direction - np.pi * step / 4) ** 3 for step in range(4)]
    return [ring * wedge for ring in rings for wedge in wedges]


def gabor_bands(across: np.ndarray, down: np.ndarray) -> list[np.ndarray]:
    """Frequency responses of Gabor filters at 3 scales and 12 directions."""
    return [
        2 * np.exp(-((across - tone * np.cos(angle)) ** 2 + (down - tone * np.sin(angle)) ** 2) / (2 * (tone / 4) ** 2))
        for tone in (1 / 4, 1 / 8, 1 / 16)
        for angle in np.linspace(0, np.pi, 12, endpoint=False, dtype=np.float32)
    ]


def region_means(labels: np.ndarray, channels: np.ndarray) -> np.ndarray:
    """(D, N): the mean of (D, H, W) `channels` over each of the regions numbered 0 to N - 1."""
    regions = labels.ravel()
    return np.array([np.bincount(regions, channel.ravel()) for channel in channels]) / np.bincount(regions)
