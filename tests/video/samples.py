"""Small videos whose frames get brighter by a known step."""

import av
import numpy as np

from uniondet_d2.video.reader import VideoReader
from uniondet_d2.video.writer import video_writer

BRIGHTNESS_STEP = 60


def save_video(path, count=3, fps=10, height=32, width=48):
    with video_writer(path, fps) as write:
        for number in range(count):
            write(np.full((height, width, 3), BRIGHTNESS_STEP * number, np.uint8), number / fps)
    return path


def read_frames(path):
    with VideoReader(path) as reader:
        frames = list(reader)
    reader.check_complete()
    return frames


def encode(path, times, sound_seconds=0, **options):
    """Write noise with a frame at each of the `times`, in the format that the suffix names and with FFmpeg alone."""
    codec = {".gif": "gif", ".ts": "h264", ".h264": "h264"}.get(path.suffix, "mpeg4")
    rng = np.random.default_rng(0)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(
            codec, rate=25, width=96, height=64, pix_fmt="rgb8" if codec == "gif" else "yuv420p"
        )
        stream.codec_context.gop_size = 5
        sound = container.add_stream("pcm_s16le", rate=8000, layout="mono") if sound_seconds else None
        for time in times:
            frame = av.VideoFrame.from_ndarray(rng.integers(256, size=(64, 96, 3), dtype=np.uint8), format="bgr24")
            frame.pts = round(time * 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_seconds), np.int16), layout="mono")
            silence.sample_rate = 8000
            silence.pts = 0
            container.mux(sound.encode(silence))
    return path
