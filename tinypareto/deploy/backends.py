"""The backend of each runtime."""

from tinypareto.deploy.backend import Backend
from tinypareto.deploy.ncs2.backend import OpenVino
from tinypareto.deploy.tflm_backend import Tflm

BACKENDS: dict[str, Backend] = {"tflm": Tflm(), "openvino": OpenVino()}
