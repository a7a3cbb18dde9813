"""Writes compressed frames, with the pixels that other decoders get from them.

    decoders.py made OUT     frames of synthetic pixels, from other encoders, across their options
    decoders.py real OUT     the frames in $SULCUS_DATA and among pydicom's own test files
    decoders.py fixtures DIR small synthetic frames, for the unit tests under DIR (internal/codec)

Each codec gets a gzipped JSON list of cases, which codectest.Load reads.
"""

import base64
import gzip
import io
import itertools
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jpeg_ls
import numpy as np
import openjpeg
import pydicom
from numpy.typing import NDArray
from PIL import Image
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels import get_encoder, pixel_array
from pydicom.pixels.utils import _get_jpg_parameters, get_j2k_parameters

type Pixels = NDArray[np.int32]  # rows, columns, components
type Size = tuple[int, int]


@dataclass
class Case:
    codec: str
    name: str
    stream: bytes
    pixels: NDArray[np.generic]
    precision: int
    signed: bool = False
    tolerance: int = 0

    def record(self) -> dict[str, object]:
        height, width, components = np.atleast_3d(self.pixels).shape
        want = {"Width": width, "Height": height, "Components": components}
        return {
            "Name": self.name,
            "Stream": base64.b64encode(self.stream).decode(),
            "Want": want | {"Precision": self.precision, "Signed": self.signed},
            "Pixels": base64.b64encode(self.pixels.astype("<i4").tobytes()).decode(),
            "Tolerance": self.tolerance,
        }


def picture(size: Size, components: int, bits: int) -> Pixels:
    """Waves, with a flat border, a patch of noise and a patch of both extremes."""
    random = np.random.default_rng([*size, components, bits])
    y, x, c = np.indices((*size, components))
    shade = 0.5 + 0.4 * np.sin(x / 5 + c) * np.cos(y / 7) + random.normal(0, 0.004, y.shape)
    y, x = y / size[0], x / size[1]
    shade = np.where((x > 0.7) & (y < 0.3), random.random(y.shape), shade)
    shade = np.where((x > 0.8) & (y > 0.8), random.integers(0, 2, y.shape), shade)
    shade = np.where((x < 0.3) & (y > 0.2), 0.1, shade)
    pixels: Pixels = np.rint(shade * (2**bits - 1)).astype(np.int32)
    return pixels


def narrow(pixels: Pixels, bits: int) -> NDArray[np.generic]:
    return pixels.astype(np.uint8 if bits <= 8 else np.uint16)


def tool(name: str, *arguments: str | Path, given: bytes = b"") -> bytes:
    """Runs a program that was installed beside Python."""
    command = [Path(sys.executable).with_name(name), *arguments]
    result = subprocess.run(command, input=given, capture_output=True)
    if (name, result.returncode) != ("djpeg", 2):  # which means that it only warned
        result.check_returncode()
    return result.stdout


def rle_cases(size: Size) -> Iterator[Case]:
    for components, bits in itertools.product((1, 3), (8, 16)):
        pixels = picture(size, components, bits)
        stream = get_encoder(uid.RLELossless).encode(
            narrow(pixels, bits).tobytes(),
            rows=size[0],
            columns=size[1],
            samples_per_pixel=components,
            bits_allocated=bits,
            bits_stored=bits,
            pixel_representation=0,
            number_of_frames=1,
            planar_configuration=0,
            photometric_interpretation="RGB" if components == 3 else "MONOCHROME2",
        )
        yield Case("rle", f"{components}x{bits}", stream, pixels, bits)


def cjpeg(pixels: Pixels, bits: int, options: str) -> bytes:
    height, width, components = pixels.shape
    header = f"P{5 if components == 1 else 6} {width} {height} {2**bits - 1}\n".encode()
    body = pixels.astype("u1" if bits <= 8 else ">u2").tobytes()
    return tool("cjpeg", "-precision", str(bits), *options.split(), given=header + body)


def jpeg_cases(size: Size) -> Iterator[Case]:
    lossless = [(1, 16, predictor, 0, "") for predictor in range(1, 8)]
    lossless += [(3, 8, 1, 0, ""), (3, 12, 6, 0, "-restart 2"), (1, 12, 4, 3, ""), (1, 2, 7, 0, "-restart 1")]
    for components, bits, predictor, shift, more in lossless:
        pixels, options = picture(size, components, bits), f"-lossless {predictor},{shift} {more}"
        stream = cjpeg(pixels, bits, options)
        yield Case("jpeg", f"{components}x{bits} {options}", stream, pixels >> shift << shift, bits)

    lossy = [(1, "-quality 90"), (1, "-quality 100 -optimize"), (1, "-quality 3"), (1, "-restart 3B -sample 2x2")]
    lossy += [(3, "-rgb"), (3, "-rgb -sample 2x2,1x2,1x1 -restart 1")]
    for bits, (components, options) in itertools.product((8, 12), lossy):
        pixels = picture(size, components, bits)
        stream = cjpeg(pixels, bits, options)
        decoded = tool("djpeg", "-dct", "int", "-nosmooth", given=stream)[-narrow(pixels, bits).nbytes :]
        want = np.frombuffer(decoded, "u1" if bits == 8 else ">u2").reshape(pixels.shape)
        yield Case("jpeg", f"{components}x{bits} {options}", stream, want, bits)

    with tempfile.NamedTemporaryFile("w") as scans:
        print("0; 1; 2;", file=scans, flush=True)
        for options in ("-sample 1x1", "-sample 2x1", "-sample 2x2 -restart 2B", "-sample 4x2", "-scans"):
            stream = cjpeg(picture(size, 3, 8), 8, options.replace("-scans", f"-scans {scans.name}"))
            yield luma_case(options, stream)


def luma_case(name: str, stream: bytes) -> Case:
    image = Image.open(io.BytesIO(stream))
    image.draft("L", image.size)
    return Case("luma", name, stream, np.asarray(image), 8)


def jpegls_cases(size: Size) -> Iterator[Case]:
    shapes = [(1, 2, 0), (1, 5, 0), (1, 8, 0), (1, 12, 0), (1, 16, 0), (3, 8, 0), (3, 8, 1), (3, 8, 2), (3, 16, 2)]
    for (components, bits, interleave), near in itertools.product(shapes, (0, 1, 7)):
        if near > (2**bits - 1) // 2:
            continue
        pixels = narrow(picture(size, components, bits), bits)
        planar = components > 1 and interleave == 0
        source = (pixels.transpose(2, 0, 1) if planar else pixels).tobytes()
        stream = bytes(jpeg_ls.encode_buffer(source, *size, components, bits, near, interleave))
        decoded = np.frombuffer(jpeg_ls.decode_buffer(stream)[0], pixels.dtype)
        want = decoded.reshape(components, *size).transpose(1, 2, 0) if planar else decoded.reshape(pixels.shape)
        yield Case("jpegls", f"{components}x{bits} interleave {interleave} near {near}", stream, want, bits)


def jpeg2000_options() -> Iterator[tuple[int, int, bool, str]]:
    """Components, bits, whether they are signed, and options of opj_compress."""
    for bits, signed, wavelet in itertools.product((3, 8, 12, 16), (False, True), ("", "-I -r 3")):
        yield 1, bits, signed, f"-n 3 {wavelet}"
    for style in (1, 2, 4, 8, 16, 32, 5, 9, 17, 63):
        yield 1, 12, False, f"-n 2 -b 8,16 -r 6,3,1 -M {style}"
    for order in ("LRCP", "RLCP", "RPCL", "PCRL", "CPRL"):
        yield 3, 8, False, f"-n 3 -p {order} -c [8,16],[8,4],[2,4] -b 4,4 -r 4,2,1 -d 5,3"
        yield 3, 8, False, f"-n 2 -p {order} -c [8,8] -t 13,11 -d 7,9 -T 2,4 -SOP -EPH"
    yield 3, 8, False, "-n 2 -t 16,16 -TP R"
    yield 1, 8, False, "-n 1"
    yield 1, 8, False, "-n 5 -d 1,1"
    yield 1, 8, False, "-n 3 -t 9,7 -d 8,6"
    yield 1, 8, False, "-n 3 -t 13,11 -I"
    yield 1, 16, False, "-n 3 -r 8"
    yield 1, 16, False, "-n 2 -b 1024,4 -PLT -TLM -GuardBits 4"
    yield 3, 8, False, "-n 3 -I -r 6,2"
    yield 3, 12, True, "-n 3 -mct 0"
    yield 4, 8, False, "-n 3 -mct 1"
    yield 3, 8, False, "-n 3 -r 3,1 -POC T1=0,0,2,2,3,CPRL/T1=2,0,2,3,3,RLCP"


def jpeg2000_cases(size: Size) -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        for i, (components, bits, signed, options) in enumerate(jpeg2000_options()):
            pixels = picture(size, components, bits) - (2 ** (bits - 1) if signed else 0)
            source, target = Path(folder, "in.rawl"), Path(folder, "out.jp2" if i % 7 == 0 else "out.j2k")
            source.write_bytes(narrow(pixels, bits).transpose(2, 0, 1).tobytes())
            layout = f"{size[1]},{size[0]},{components},{bits},{'s' if signed else 'u'}"
            tool("opj_compress", "-i", source, "-o", target, "-F", layout, *options.split())
            stream, lossy = target.read_bytes(), "-I" in options or options.endswith("-r 8")
            want = openjpeg.decode(stream) if lossy else pixels
            # The standard leaves the 9/7 filter's rounding open, and OpenJPEG's gain is right to only 14 bits.
            tolerance = 2 ** max(bits - 14, 0) if "-I" in options else 0
            yield Case("jpeg2000", f"{layout} {options} {target.suffix}", stream, want, bits, signed, tolerance)


def made_cases(size: Size) -> Iterator[Case]:
    for cases in (rle_cases, jpeg_cases, jpegls_cases, jpeg2000_cases):
        yield from cases(size)


CODECS = {
    uid.RLELossless: "rle",
    uid.JPEGBaseline8Bit: "jpeg",
    uid.JPEGExtended12Bit: "jpeg",
    uid.JPEGLossless: "jpeg",
    uid.JPEGLosslessSV1: "jpeg",
    uid.JPEGLSLossless: "jpegls",
    uid.JPEGLSNearLossless: "jpegls",
    uid.JPEG2000Lossless: "jpeg2000",
    uid.JPEG2000: "jpeg2000",
}


def dicom_cases(path: Path) -> Iterator[Case]:
    dataset = pydicom.dcmread(path, force=True)
    syntax = dataset.file_meta.get("TransferSyntaxUID")
    if syntax not in CODECS or "PixelData" not in dataset:
        return
    codec, count = CODECS[syntax], int(dataset.get("NumberOfFrames") or 1)
    for index, stream in enumerate(generate_frames(dataset.PixelData, number_of_frames=count)):
        name = f"{path.name} frame {index}"
        if syntax == uid.JPEGBaseline8Bit:
            yield baseline_case(name, stream)
            continue
        precision, signed, tolerance = dataset.BitsAllocated, False, 0
        if codec == "jpeg2000":
            found = get_j2k_parameters(stream)
            precision, signed = found["precision"], bool(found["is_signed"])
            tolerance = int(syntax == uid.JPEG2000)
        elif codec != "rle":
            precision = _get_jpg_parameters(stream)["precision"]
        if syntax == uid.JPEGExtended12Bit:  # pydicom's codec has a transform of its own, and refuses a common fault
            decoded = tool("djpeg", "-dct", "int", given=stream)[-2 * dataset.Rows * dataset.Columns :]
            pixels = np.frombuffer(decoded, ">u2").reshape(dataset.Rows, dataset.Columns)
        else:
            pixels = pixel_array(dataset, index=index, raw=True)
        want = pixels if signed else pixels.astype(np.int64) & (2**precision - 1)
        yield Case(codec, name, stream, want, precision, signed, tolerance)


def baseline_case(name: str, stream: bytes) -> Case:
    """A file coded as RGB is compared whole, and any other by its luma, which needs no upsampling."""
    image = Image.open(io.BytesIO(stream))
    if image.info.get("adobe_transform") == 0 or b"R\x11\x00G" in stream:
        return Case("jpeg", name, stream, np.asarray(image), 8)
    return luma_case(name, stream)


def real_cases() -> Iterator[Case]:
    data, own = Path(os.environ["SULCUS_DATA"]), Path(pydicom.__file__).parent / "data/test_files"
    broken = {"JPEG2000-embedded-sequence-delimiter.dcm"}  # on purpose, inside its codestream
    for path in sorted([*data.glob("formats/dicom/**/*.dcm"), *own.glob("*.dcm")]):
        if path.name not in broken:
            yield from dicom_cases(path)
    for folder in ("figshare", "sartaj-testing", "br35h", "brisc-normal"):
        paths = sorted((data / folder).rglob("*.jpg"))
        for path in paths[:: len(paths) // 12 + 1]:
            image = Image.open(path)
            if image.format == "JPEG" and not image.info.get("progressive"):
                yield baseline_case(f"{folder} {path.name}", path.read_bytes())


def write(cases: Iterator[Case], folder: Path, pattern: str) -> None:
    records = defaultdict(list)
    for case in cases:
        records[case.codec].append(case.record())
    for codec, listed in records.items():
        path = folder / pattern.format(codec=codec, package="jpeg" if codec == "luma" else codec)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(json.dumps(listed).encode(), compresslevel=4, mtime=0))


def main() -> None:
    warnings.simplefilter("ignore")  # many of pydicom's files are odd on purpose
    mode, folder = sys.argv[1], Path(sys.argv[2])
    if mode == "fixtures":
        write(made_cases((19, 22)), folder, "{package}/testdata/{codec}.json.gz")
    else:
        write(made_cases((131, 150)) if mode == "made" else real_cases(), folder, "{codec}.json.gz")


if __name__ == "__main__":
    main()
