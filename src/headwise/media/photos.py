"""Finding, reading and writing photos."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from headwise.arrays import Image
from headwise.errors import HeadwiseError, require_extra
from headwise.files import PathLike, naming, replacing, require_content
from headwise.imaging.pixels import as_rgb
from headwise.media.folders import files_in, files_under

if TYPE_CHECKING:
    from PIL.Image import Image as PillowImage

MAX_PHOTO_PIXELS = 250_000_000
_STRIP_PIXELS = 500_000
_HEIC_SUFFIXES = {".heic", ".heif", ".hif"}
PHOTO_SUFFIXES = _HEIC_SUFFIXES | {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".jp2", ".png", ".webp", ".avif", ".gif"),
    *(".tif", ".tiff", ".bmp", ".tga", ".ppm", ".pgm", ".pnm"),
}
# Pillow would also hand PostScript to Ghostscript, which is no way to treat a stranger's file.
_FORMATS = ["JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000", "TGA"]


def read_photo(path: PathLike) -> Image:
    """The photo as RGB, turned as its EXIF orientation says."""
    from PIL import Image as Pillow
    from PIL import ImageOps, UnidentifiedImageError

    path = Path(path)
    require_content(path)
    if Pillow.MAX_IMAGE_PIXELS is not None:  # Its own limit is below what phones take.
        Pillow.MAX_IMAGE_PIXELS = max(Pillow.MAX_IMAGE_PIXELS, MAX_PHOTO_PIXELS)
    formats = [*_FORMATS, "HEIF"] if _prepare_heic(path) else _FORMATS
    try:
        with Pillow.open(path, formats=formats) as photo:
            if photo.width * photo.height > MAX_PHOTO_PIXELS:
                raise Pillow.DecompressionBombError
            ImageOps.exif_transpose(photo, in_place=True)
            plain = photo.mode in ("RGB", "RGBA", "L", "LA", "F") or photo.mode.startswith("I")
            pixels = _array(photo if plain else photo.convert("RGBA" if photo.has_transparency_data else "RGB"))
    except Pillow.DecompressionBombError:
        raise HeadwiseError(f"{path}: over the limit of {MAX_PHOTO_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise HeadwiseError(f"{path}: not a photo in a format that headwise reads") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise HeadwiseError(f"{path}: the photo is damaged: {' '.join(str(error).split())}") from error
    return as_rgb(pixels)


def _array(photo: "PillowImage") -> Image:
    """Copied a strip at a time, since Pillow's own way holds the pixels twice more."""
    rows = max(_STRIP_PIXELS // photo.width, 1)
    if rows >= photo.height:
        return np.asarray(photo)
    first = np.asarray(photo.crop((0, 0, photo.width, 1)))
    pixels = np.empty((photo.height, *first.shape[1:]), first.dtype)
    for top in range(0, photo.height, rows):
        pixels[top : top + rows] = photo.crop((0, top, photo.width, min(top + rows, photo.height)))
    return pixels


def _prepare_heic(path: Path) -> bool:
    """Load the HEIC reader if the file needs it. Phones' exports are often HEIC under the name .jpg."""
    with naming(path), path.open("rb") as file:
        if file.read(12)[4:] not in (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1"):
            return False
    try:
        require_extra("heic", "pillow_heif")
    except HeadwiseError as error:
        raise HeadwiseError(f"{path}: {error}") from None
    import pillow_heif

    pillow_heif.register_heif_opener()
    return True


def find_photos(paths: Iterable[PathLike]) -> list[Path]:
    """Each named file, and the photos at any depth in each named folder, once each and in natural order."""
    found: list[Path] = []
    for path in map(Path, paths):
        photos = files_under(path, PHOTO_SUFFIXES) if path.is_dir() else [path]
        if not photos:
            raise HeadwiseError(f"{path}: no photos in this folder")
        found += photos
    return list(dict.fromkeys(found))


def photos_in(folder: Path) -> list[Path]:
    """The photos directly in a folder, in natural order."""
    return files_in(folder, PHOTO_SUFFIXES)


def write_photo(path: Path, image: Image) -> None:
    """Write RGB in the format of the suffix, making folders as needed."""
    from PIL import Image as Pillow

    with naming(path, "cannot be written"):
        path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        Pillow.fromarray(image).save(draft, quality=90, compress_level=1)
