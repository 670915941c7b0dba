"""Image files, brought to one size and one set of colours."""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.readers.source import PATH_KEY, refuse_bytes, refuse_sample_size
from tinypareto.data.settings import DataSettings
from tinypareto.errors import UserError

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
AXES = ("height", "width", "channel")
CROP_SIZE = (64, 128)  # width and height, as in Market-1501
GLIMPSE = 25  # images, from which the commonest size is first guessed
DEEP = "F"  # Pillow's mode for grey of more than 8 bits, as thermal and depth cameras save it

Decoder = Callable[[int], Image.Image]  # of a sample's index
Seen = Counter[tuple[tuple[int, int], str]]  # how many images have each size and mode


def read_images(
    files: Sequence[Path], settings: DataSettings, spec: SampleSpec | None
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The images as samples, and the width and height that each had."""
    return _as_samples(files, lambda row: _decode(files[row]), settings, spec)


def read_crops(
    boxes: Mapping[Path, NDArray[np.float64]], settings: DataSettings, spec: SampleSpec | None
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """What is inside each file's corner boxes as samples, and which boxes had a pixel of their image."""
    files, crops, inside = [], [], []
    count = sum(map(len, boxes.values()))
    size = (settings.size.width, settings.size.height) if settings.size else CROP_SIZE
    refuse_bytes(count * size[0] * size[1] * 3, f"A set of {count:,} crops")
    for file, corners in boxes.items():
        image = _decode(file)
        for left, top, right, bottom in np.clip(corners, 0, image.size * 2).tolist():
            inside.append(min(right - left, bottom - top) >= 1)
            if inside[-1]:
                files.append(file)
                crops.append(image.resize(size, Image.Resampling.BILINEAR, (left, top, right, bottom)))
    if 2 * len(crops) < count:
        raise UserError(
            f"{count - len(crops):,} of the {count:,} boxes are empty or outside their frame. Check that "
            "they are in the pixels of these frames.",
            PATH_KEY,
        )
    return _as_samples(files, crops.__getitem__, settings, spec)[0], np.array(inside)


def orientation(file: Path) -> int:
    """The EXIF tag of an image that has been read before."""
    with Image.open(file, formats=FORMATS) as image:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))


def _as_samples(
    files: Sequence[Path], decode: Decoder, settings: DataSettings, spec: SampleSpec | None
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The images as samples of `spec`, or else at their commonest size, and grey only if all are."""
    if spec:
        if spec.complex or len(spec.shape) < 2 or spec.shape[2:] not in ((), (1,), (3,)):
            raise UserError(
                f"{files[0]} is an image, but a training sample has the shape {spec.shape}. "
                "Give an .npy or .npz file.",
                PATH_KEY,
            )
        return _filled(files, decode, spec.shape, spec.dtype != "uint8", "training")[:2]
    glimpsed = map(decode, range(0, len(files), len(files) // GLIMPSE + 1))
    shape, deep = _format(Counter((image.size, image.mode) for image in glimpsed), settings)
    x, sizes, seen = _filled(files, decode, shape, deep, "other")
    if (found := _format(seen, settings)) == (shape, deep):
        return x, sizes
    del x
    return _filled(files, decode, *found, "other")[:2]


def _format(seen: Seen, settings: DataSettings) -> tuple[tuple[int, ...], bool]:
    """A sample's shape, and whether it has more than 8 bits."""
    sizes: Counter[tuple[int, int]] = Counter()
    for (size, _), count in seen.items():
        sizes[size] += count
    width, height = (
        (settings.size.width, settings.size.height) if settings.size else sizes.most_common(1)[0][0]
    )
    modes = {mode for _, mode in seen}
    grey = DEEP in modes or settings.color == "grey" or (settings.color is None and "RGB" not in modes)
    return (height, width, 1 if grey else 3), DEEP in modes


def _filled(
    files: Sequence[Path], decode: Decoder, shape: tuple[int, ...], deep: bool, others: str
) -> tuple[NDArray[Any], NDArray[np.int64], Seen]:
    """Only one decoded image is held at a time."""
    dtype = np.dtype(np.float32 if deep else np.uint8)
    refuse_sample_size(shape, files[0].parent)
    refuse_bytes(len(files) * int(np.prod(shape)) * dtype.itemsize, f"A set of {len(files):,} {shape} images")
    x, sizes = np.empty((len(files), *shape), dtype), np.empty((len(files), 2), np.int64)
    mode = DEEP if deep else "RGB" if shape[2:] == (3,) else "L"
    seen: Seen = Counter()
    for row, file in enumerate(files):
        image = decode(row)
        sizes[row] = image.size
        seen[image.size, image.mode] += 1
        if (image.mode == DEEP) != deep:
            raise UserError(
                f"{file} has {'8' if deep else 'more than 8'} bits a value, unlike the {others} samples. "
                "Save all at one depth, or as .npy files.",
                PATH_KEY,
            )
        image = image.convert(mode).resize((shape[1], shape[0]), Image.Resampling.BILINEAR)
        x[row] = np.asarray(image).reshape(shape)
    return x, sizes, seen


def _mode(image: Image.Image) -> str:
    if image.mode.startswith(("I", "F")):
        return DEEP
    return "L" if image.mode in ("1", "L", "LA") else "RGB"


def _decode(file: Path) -> Image.Image:
    """The image upright, with anything transparent on white."""
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(file, formats=FORMATS) as stored:
                image = ImageOps.exif_transpose(stored)
    except (OSError, ValueError, SyntaxError, Warning, Image.DecompressionBombError) as error:
        raise UserError(f"Cannot read the image {file}: {error}. Replace or remove it.", PATH_KEY) from None
    mode = _mode(image)
    if image.has_transparency_data and mode != DEEP:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert(mode)
