"""Videos and cameras.

- `reader`: the frames of a video file or a camera, with their times.
- `writer`: writing frames to an MP4 file, whole or not at all.
"""
