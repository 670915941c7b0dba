"""Preprocessing steps. Each has a twin in C, a template of the same name in deploy/templates/preprocess."""

from tinypareto.data.preprocess.crop import Crop
from tinypareto.data.preprocess.log_mel import LogMel
from tinypareto.data.preprocess.magnitude import Magnitude
from tinypareto.data.preprocess.range_doppler import RangeDoppler
from tinypareto.data.preprocess.range_time import RangeTime
from tinypareto.data.preprocess.resize import Resize
from tinypareto.data.preprocess.spectrogram import Spectrogram
from tinypareto.data.preprocess.step import Step
from tinypareto.data.preprocess.zscore import ZScore

STEPS: dict[str, type[Step]] = {
    Crop.name: Crop,
    LogMel.name: LogMel,
    Magnitude.name: Magnitude,
    RangeDoppler.name: RangeDoppler,
    RangeTime.name: RangeTime,
    Resize.name: Resize,
    Spectrogram.name: Spectrogram,
    ZScore.name: ZScore,
}
