"""Small files in the formats in which the built-in data sets are published."""

import gzip
import io
import zipfile

import h5py
import numpy as np
from PIL import Image
from scipy.io import savemat

PIXELS = np.random.default_rng(0).integers(256, size=(20, 6, 6), dtype=np.uint8)
CLASSES = np.repeat(np.arange(1, 11), 2)
BY_COLUMNS = np.array([image.ravel(order="F") for image in PIXELS])


def write_usps(folder):
    savemat(folder / "usps_all.mat", {"data": np.stack([BY_COLUMNS[digit == CLASSES].T for digit in range(1, 11)], 2)})


def write_mnist(folder):
    for name, values in (("images-idx3", PIXELS), ("labels-idx1", CLASSES.astype(np.uint8))):
        header = bytes([0, 0, 8, values.ndim]) + b"".join(size.to_bytes(4) for size in values.shape)
        (folder / f"t10k-{name}-ubyte.gz").write_bytes(gzip.compress(header + values.tobytes()))


def write_coil(folder):
    with zipfile.ZipFile(folder / f"{folder.name}-proc.zip", "w") as archive:
        archive.writestr("coil/convertGroupppm2png.pl", "")
        for row in reversed(range(20)):
            Image.fromarray(PIXELS[row]).save(content := io.BytesIO(), "png")
            archive.writestr(f"coil/obj{CLASSES[row]}__{5 + 5 * (row % 2)}.png", content.getvalue())


def write_data4torch(folder):
    with h5py.File(folder / "data4torch.h5", "w") as file:
        file.update(data=PIXELS[:, None].astype(float), labels=CLASSES[:, None].astype(float))


def write_blank_data4torch(folder, n, height, width):
    folder.mkdir(parents=True, exist_ok=True)
    with h5py.File(folder / "data4torch.h5", "w") as file:
        file.create_dataset("data", (n, 1, height, width), "u1", chunks=True)
        file["labels"] = np.arange(n) % 10


WRITERS = {
    "usps": write_usps,
    "mnist-test": write_mnist,
    "cmu-pie": lambda folder: savemat(folder / "PIE_pose27.mat", {"fea": BY_COLUMNS, "gnd": CLASSES[:, None]}),
    "umist": lambda folder: savemat(folder / "UMIST.mat", {"X": BY_COLUMNS, "Y": CLASSES[:, None]}),
    "coil-20": write_coil,
    "coil-100": write_coil,
    "frgc": write_data4torch,
    "ytf": write_data4torch,
}
