"""Image files, brought to one size and one set of colours."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.readers.source import PATH_KEY, refuse_bytes, refuse_sample_size
from tinypareto.errors import UserError

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
AXES = ("height", "width", "channel")
CROP_SIZE = (64, 128)  # width and height, as in Market-1501
DEEP = "F"  # Pillow's mode for grey of more than 8 bits, as thermal and depth cameras save it


def read_images(
    files: Sequence[Path], color: str | None, spec: SampleSpec | None
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The images as samples, and the width and height that each had."""
    return _as_samples(files, map(_decode, files), color, spec)


def read_crops(
    boxes: Mapping[Path, NDArray[np.float64]], color: str | None, spec: SampleSpec | None
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """What is inside each file's corner boxes as samples, and which boxes had a pixel of their image."""
    files, crops, inside = [], [], []
    count = sum(map(len, boxes.values()))
    refuse_bytes(count * CROP_SIZE[0] * CROP_SIZE[1] * 3, f"A set of {count:,} crops")
    for file, corners in boxes.items():
        image = _decode(file)
        for left, top, right, bottom in np.clip(corners, 0, image.size * 2).tolist():
            inside.append(min(right - left, bottom - top) >= 1)
            if inside[-1]:
                files.append(file)
                crops.append(image.resize(CROP_SIZE, Image.Resampling.BILINEAR, (left, top, right, bottom)))
    if 2 * len(crops) < count:
        raise UserError(
            f"{count - len(crops):,} of the {count:,} boxes are empty or outside their frame. Check that "
            "they are in the pixels of these frames.",
            PATH_KEY,
        )
    return _as_samples(files, crops, color, spec)[0], np.array(inside)


def orientation(file: Path) -> int:
    """The EXIF tag of an image that has been read before."""
    with Image.open(file, formats=FORMATS) as image:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))


def _as_samples(
    files: Sequence[Path], images: Iterable[Image.Image], color: str | None, spec: SampleSpec | None
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The images as samples of `spec`, or else at their commonest size, and grey only if all are."""
    if spec:
        channels = spec.shape[2:]
        if spec.complex or len(spec.shape) < 2 or channels not in ((), (1,), (3,)):
            raise UserError(
                f"{files[0]} is an image, but a training sample has the shape {spec.shape}. "
                "Give an .npy or .npz file.",
                PATH_KEY,
            )
        shape, deep = spec.shape, spec.dtype != "uint8"
    else:
        images = list(_within_limits(images, len(files)))
        modes = {image.mode for image in images}
        width, height = Counter(image.size for image in images).most_common(1)[0][0]
        deep = DEEP in modes
        grey = deep or color == "grey" or (color is None and "RGB" not in modes)
        shape = (height, width, 1 if grey else 3)
        refuse_sample_size(shape, files[0].parent)
    dtype = np.dtype(np.float32 if deep else np.uint8)
    refuse_bytes(len(files) * int(np.prod(shape)) * dtype.itemsize, f"A set of {len(files):,} {shape} images")
    x = np.empty((len(files), *shape), dtype)
    sizes = []
    for sample, file, image in zip(x, files, images, strict=True):
        sizes.append(image.size)
        if (image.mode == DEEP) != deep:
            raise UserError(
                f"{file} has {'8' if deep else 'more than 8'} bits a value, unlike the "
                f"{'training' if spec else 'other'} samples. Save all at one depth, or as .npy files.",
                PATH_KEY,
            )
        image = image.convert(DEEP if deep else "RGB" if shape[2:] == (3,) else "L")
        image = image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR)
        sample[...] = np.asarray(image).reshape(shape)
    return x, np.array(sizes, np.int64)


def _mode(image: Image.Image) -> str:
    if image.mode.startswith(("I", "F")):
        return DEEP
    return "L" if image.mode in ("1", "L", "LA") else "RGB"


def _within_limits(images: Iterable[Image.Image], count: int) -> Iterator[Image.Image]:
    size = 0
    for image in images:
        size += image.width * image.height * len(image.getbands())
        refuse_bytes(size, f"A set of {count:,} images")
        yield image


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
