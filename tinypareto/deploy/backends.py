"""The backend of each runtime."""

from tinypareto.deploy.backend import Backend
from tinypareto.deploy.int8_backend import Int8Backend
from tinypareto.deploy.ncs2.backend import OpenVino

BACKENDS: dict[str, Backend] = {"tflm": Int8Backend(), "c": Int8Backend(), "openvino": OpenVino()}
