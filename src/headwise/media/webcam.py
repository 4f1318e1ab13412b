"""A camera on this computer, through OpenCV, which numbers cameras alike on every system."""

import time
from collections.abc import Generator

import cv2

from headwise.errors import HeadwiseError
from headwise.media.sources import Feed, Timed


def open_webcam(index: int) -> Feed:
    """The camera at its default size and rate. A frame's time is when it arrived."""
    name = f"camera {index}"
    level = cv2.utils.logging.getLogLevel()
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # Each backend would print its own failure.
    try:
        capture = cv2.VideoCapture(index)
    finally:
        cv2.utils.logging.setLogLevel(level)
    if not capture.isOpened():
        raise HeadwiseError(f"{name}: cannot be opened: it is missing, in use, or not allowed to this program")
    return Feed(name, _frames(capture, name), live=True, perishable=True)


def _frames(capture: cv2.VideoCapture, name: str) -> Generator[Timed, None, None]:
    start_s = None
    try:
        while True:
            arrived, bgr = capture.read()
            now_s = time.perf_counter()
            if not arrived:
                raise HeadwiseError(f"{name}: stopped giving frames; was it unplugged?")
            start_s = now_s if start_s is None else start_s
            yield now_s - start_s, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    finally:
        capture.release()
