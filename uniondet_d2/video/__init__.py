"""Videos and cameras.

- `reader`: the frames of a video file, with their times, and whether any are missing.
- `camera`: the same for a camera.
- `writer`: writing frames to an MP4 file, whole or not at all.
"""
