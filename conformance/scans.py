"""What pydicom, nibabel, h5py and Pillow make of scans, turned upright by nibabel.

`scans.py written FOLDER` saves synthetic scans with those libraries; `scans.py real FOLDER DATA` takes real ones.
Either leaves the expected slices in FOLDER as float32 and prints the cases as JSON.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import nibabel as nib
import numpy as np
import pydicom
from PIL import Image, ImageCms, ImageOps
from pydicom import uid
from pydicom.pixels import apply_modality_lut
from scipy import ndimage
from scipy.spatial.transform import Rotation

# A path, a plane, the expected slices, and by how much they may differ.
type Case = tuple[Path, str, Any, float]

LUMA = np.array([299, 587, 114])
# Lossy decoders may round differently, by so many stored levels.
LOSSY = {uid.JPEGBaseline8Bit: 1.0, uid.JPEGExtended12Bit: 2.0, uid.JPEG2000: 1.0}
PLANES = ("sagittal", "coronal", "axial")


def square(slices: Any, down: float, across: float) -> Any:
    finest = min(down, across)
    zoom = [1, *(int(n * size / finest + 0.5) / n for n, size in zip(slices.shape[1:], (down, across), strict=True))]
    return slices if zoom == [1, 1, 1] else ndimage.zoom(slices, zoom, order=1, mode="nearest", grid_mode=True)


def upright(path: Path, voxels: Any, affine: Any, across: bool, tolerance: float = 0) -> Iterator[Case]:
    """Cuts a volume along its third axis or, if across is set, along all three."""
    turn = nib.orientations.io_orientation(affine)
    ras = nib.orientations.apply_orientation(voxels, turn)
    x, y, z = nib.affines.voxel_sizes(affine)[np.argsort(turn[:, 0])]
    cuts = [
        (ras[::-1, ::-1, ::-1].transpose(0, 2, 1), z, y),
        (ras[::-1, :, ::-1].transpose(1, 2, 0), z, x),
        (ras[::-1, ::-1, :].transpose(2, 1, 0), y, x),
    ]
    for axis in range(3) if across else [int(turn[2, 0])]:
        slices = square(*cuts[axis])
        rounding = 0 if slices is cuts[axis][0] else 1e-6 * np.abs(slices).max()
        yield path, PLANES[axis], slices, tolerance + rounding


def nifti(path: Path, across: bool) -> Iterator[Case]:
    image: Any = nib.load(path)
    voxels = image.get_fdata()
    yield from upright(path, voxels[..., 0] if voxels.ndim == 4 else voxels, image.affine, across)


def frames(dataset: Any) -> Any:
    pixels = dataset.pixel_array.astype(float)
    if dataset.SamplesPerPixel == 3:
        pixels = pixels @ LUMA / 1000
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        pixels = 2**dataset.BitsStored - 1 - pixels
    return apply_modality_lut(pixels, dataset).reshape(-1, dataset.Rows, dataset.Columns)


def dicom(path: Path, across: bool = False) -> Iterator[Case]:
    datasets = [pydicom.dcmread(file) for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    first = datasets[0]
    tolerance = LOSSY.get(first.file_meta.TransferSyntaxUID, 0) * 1.001 * abs(first.get("RescaleSlope", 1))
    letters = dict(zip("LPHRAF", np.vstack([np.eye(3), -np.eye(3)]), strict=True))
    cosines = first.get("ImageOrientationPatient") or [letters[side[0]] for side in first.get("PatientOrientation") or []]
    if not cosines:
        yield path, "", frames(first), tolerance
        return
    row, column = np.array(cosines, float).reshape(2, 3)
    step = np.cross(row, column)
    if len(datasets) > 1:
        datasets.sort(key=lambda d: d.InstanceNumber)
        step = (np.array(datasets[-1].ImagePositionPatient) - datasets[0].ImagePositionPatient) / (len(datasets) - 1)
    between_rows, between_columns = first.get("PixelSpacing") or (1, 1)
    to_ras = np.diag([-1, -1, 1]) @ np.column_stack([row * (between_columns or 1), column * (between_rows or 1), step])
    voxels = np.concatenate([frames(d) for d in datasets]).T
    yield from upright(path, voxels, nib.affines.from_matvec(to_ras), across, tolerance)


def picture(path: Path, tolerance: float = 0) -> Case:
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode.startswith("I"):
        return path, "", np.array(image)[None], tolerance
    rgba = np.array(image.convert("RGBA")).astype(float)
    return path, "", (rgba[..., :3] @ LUMA / 1000 * (rgba[..., 3] / 255))[None], tolerance


def real(data: Path) -> Iterator[Case]:
    for path in sorted(data.glob("formats/dicom/*/*.dcm")):
        # pydicom's codecs refuse JPEG-lossy.dcm, which is JPGExtended.dcm with a fault in its scan header.
        if "series" not in path.parent.name and path.name != "JPEG-lossy.dcm":
            yield from dicom(path)
    yield from dicom(data / "formats/dicom/series_rembrandt_HF0990", across=True)
    for path in [*sorted(data.glob("formats/**/*.nii*")), *sorted(data.glob("ixi/*.nii.gz"))[:2]]:
        yield from nifti(path, across=not path.name.startswith(("TCGA", "example_nifti2")))
    for path in sorted(data.glob("figshare-mat/[0-9]*.mat")):
        with h5py.File(path) as file:
            yield path, "", file["cjdata/image"][()].T[None], 0
    for folder in ("figshare", "tcga-lgg", "brisc-normal", "br35h", "sartaj-testing"):
        paths = sorted(path for path in (data / folder).rglob("*") if path.suffix in (".jpg", ".png"))
        # Pillow rounds to RGB before luma is taken, and repeats chroma in its own way.
        yield from (picture(path, 2 * (path.suffix == ".jpg")) for path in paths[:: len(paths) // 12])


def write_series(folder: Path, voxels: Any, axes: Any, syntax: uid.UID) -> Path:
    folder.mkdir()
    for index, pixels in enumerate(voxels.T):
        d = pydicom.Dataset()
        d.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", 12)
        d.SOPClassUID, d.Modality, d.SeriesInstanceUID, d.InstanceNumber = uid.MRImageStorage, "MR", "2.25.1", index + 1
        d.RescaleSlope, d.RescaleIntercept, d.PixelSpacing = -0.5 - index, 7, [1.5, 1]
        d.ImageOrientationPatient = [round(value, 9) for value in axes.T[:2].flat]
        d.ImagePositionPatient = [round(value, 9) for value in 2 * index * axes[:, 2]]
        if syntax.is_compressed:
            d.compress(syntax, encoding_plugin="pydicom" if syntax == uid.RLELossless else "")
        d.file_meta.TransferSyntaxUID = syntax
        d.save_as(folder / f"{index * 7 % len(voxels.T)}", enforce_file_format=True)
    return folder


def written_volumes(folder: Path, random: np.random.Generator) -> Iterator[Case]:
    syntaxes = [
        uid.ImplicitVRLittleEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEGLSLossless,
        uid.JPEG2000Lossless,
    ]
    for n, turn in enumerate(Rotation.create_group("O")):
        tilt = Rotation.from_rotvec(random.uniform(-0.3, 0.3, 3))
        axes = (tilt * turn).as_matrix() * [1, 1, random.choice([-1, 1])]
        voxels = (ndimage.gaussian_filter(random.normal(size=(34, 32, 16)), 1) * 1000).astype(np.int16)
        stored = voxels if n % 2 else (voxels + 2048).astype(np.uint16)
        yield from dicom(write_series(folder / f"series{n}", stored, axes, syntaxes[n % len(syntaxes)]), across=True)

        affine = nib.affines.from_matvec(axes * [1, 1.5, 2])
        kind: Any = nib.Nifti2Image if n % 3 == 0 else nib.Nifti1Image
        image = kind(voxels / 3, None, kind.header_class(endianness="<>"[n % 2]))
        image.set_data_dtype(["uint8", "int16", "float32", "float64", "int32"][n % 5])
        image.set_qform(affine @ np.diag([-1, 1, 1, 1]), code=1)  # mirrored, so that it matters which form wins
        image.set_sform(affine, code=2 * (n % 4 > 1))
        nib.save(image, path := folder / f"{n}.nii{'.gz' * (n % 2)}")
        yield from nifti(path, across=True)


def written_pictures(folder: Path, random: np.random.Generator) -> Iterator[Case]:
    colour = Image.fromarray(random.integers(0, 256, (19, 22, 4), np.uint8))
    grey, deep = colour.convert("L"), Image.fromarray(random.integers(0, 3000, (19, 22), np.uint16))
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    saves: list[tuple[Image.Image, str, dict[str, Any], float]] = [
        (deep, "png", {}, 0),
        (colour, "png", {}, 1),
        (colour.convert("LA"), "png", {}, 1),
        (colour.convert("RGB"), "png", {"icc_profile": profile}, 0),
        (grey.convert("1"), "png", {}, 0),
        (grey, "jpg", {"progressive": True}, 1),
        (grey.convert("CMYK"), "jpg", {}, 1),
        (grey.convert("RGB"), "webp", {"quality": 95}, 1),
        (colour, "webp", {"lossless": True}, 1),
        *(
            (image, "tif", {"compression": c}, 0)
            for image in (grey, deep)
            for c in ("raw", "tiff_lzw", "tiff_adobe_deflate", "packbits")
        ),
        *((colour.convert("RGB").convert(mode), kind, {}, 0) for mode in ("RGB", "P", "L") for kind in ("png", "bmp", "tif")),
    ]
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[274] = orientation
        saves += [(grey, kind, {"exif": exif, "lossless": True}, 0) for kind in ("jpg", "png", "webp")]
        saves.append((grey, "tif", {"exif": exif, "compression": "tiff_lzw"}, 0))
    for n, (image, kind, options, tolerance) in enumerate(saves):
        image.save(path := folder / f"{n}-{image.mode}.{kind}", **options)
        yield picture(path, tolerance)
    deep.save(path := folder / "stack.tif", save_all=True, append_images=[ImageOps.flip(deep)])
    yield path, "", np.array([np.array(deep), np.array(deep)[::-1]]), 0


def main() -> None:
    folder, random = Path(sys.argv[2]), np.random.default_rng(1)
    cases = (
        real(Path(sys.argv[3]))
        if sys.argv[1] == "real"
        else [*written_volumes(folder, random), *written_pictures(folder, random)]
    )
    listed = []
    for n, (path, plane, slices, tolerance) in enumerate(cases):
        slices.astype("<f4").tofile(want := folder / f"{n}.f32")
        listed.append(
            {"Path": str(path), "Plane": plane, "Shape": slices.shape, "Want": str(want), "Tolerance": float(tolerance)}
        )
    print(json.dumps(listed))


if __name__ == "__main__":
    main()
