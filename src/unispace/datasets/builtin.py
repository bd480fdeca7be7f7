"""The data sets that are known by name: their files, and finding, opening and downloading them."""

import hashlib
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from unispace.base.errors import InputError, first_few
from unispace.datasets import loaders
from unispace.datasets.loaders import Collection
from unispace.io.files import atomic_path, file_errors

_JULE = "https://raw.githubusercontent.com/jwyang/JULE.torch/69bdfd82f9dfd431619a8ee25ac832da76a827e2"
_MVCLN = "https://raw.githubusercontent.com/XLearning-SCU/2021-CVPR-MvCLN/af4a3e1176fcf8c73aa1e0ace87a807da198f8fa"
_PVC = "https://raw.githubusercontent.com/hi-zhenyu/PVC/0608f31adb04c69d9a020298e877d57c397f7e2c"
_MNIST = "https://ossci-datasets.s3.amazonaws.com/mnist"
_COIL = "https://cave.cs.columbia.edu/old/databases/SLAM_coil-20_coil-100"
_COIL_EARLIER = "https://www.cs.columbia.edu/CAVE/databases/SLAM_coil-20_coil-100"
_TIMEOUT_SECONDS = 60


class Remote(NamedTuple):
    url: str
    checksum: str
    """ALGORITHM:HEX. `git` is a blob id, for files of which only that is published."""

    @property
    def name(self) -> str:
        return self.url.rsplit("/", 1)[1]


class Edition(NamedTuple):
    """One form in which a data set comes."""

    patterns: tuple[str, ...]
    load: Callable[..., loaders.Collection]
    """Takes one path for each pattern."""


class Builtin(NamedTuple):
    """A data set that a config may name without a path."""

    title: str
    n_classes: int
    editions: tuple[Edition, ...]
    """In the order of preference."""
    remotes: tuple[Remote, ...] = ()
    how_to_get: str = ""
    """For a set that is never downloaded."""
    paper_shape: tuple[int, int, int] | None = None
    """Samples, height and width in Table A1."""
    has_views: bool = False
    other_addresses: tuple[str, ...] = ()
    """Of folders that hold the same files as `remotes`."""
    other_edition: tuple[Remote, ...] = ()
    """Other files of the same data, for when none of those addresses answers."""


_DATA4TORCH = Edition(("data4torch.h5",), loaders.data4torch)


def _jules_file(folder: str, blob_id: str) -> tuple[Remote]:
    """The paper's own input."""
    return (Remote(f"{_JULE}/datasets/{folder}/data4torch.h5", f"git:{blob_id}"),)


def _with_data4torch(load: Callable[..., loaders.Collection], *patterns: str) -> tuple[Edition, ...]:
    return _DATA4TORCH, Edition(patterns, load)


BUILTIN = {
    "digits": Builtin("Digits", 10, (Edition((), loaders.digits),)),
    "usps": Builtin(
        "USPS",
        10,
        _with_data4torch(loaders.usps, "usps_all.mat"),
        (
            Remote(
                "https://cs.nyu.edu/home/people/in_memoriam/roweis/data/usps_all.mat",
                "sha256:da2c8d6e8bd743da00c67020f444e0f28250dfbd16c55d8135c50ffa7719a5f9",
            ),
        ),
        paper_shape=(11000, 16, 16),
        other_edition=_jules_file("USPS", "96b9edfaa7d46e1b1d3c40c833979aa856f8ef70"),
    ),
    "ytf": Builtin(
        "YTF",
        41,
        (_DATA4TORCH,),
        how_to_get="Ask for the password at https://www.cs.tau.ac.il/~wolf/ytfaces. The README of "
        "https://github.com/jwyang/JULE.torch links the subset of 41 people.",
        paper_shape=(10000, 55, 55),
    ),
    "frgc": Builtin(
        "FRGC",
        20,
        (_DATA4TORCH,),
        how_to_get="It needs a signed licence from https://cvrl.nd.edu. The paper uses JULE's subset of 20 people.",
        paper_shape=(2462, 32, 32),
    ),
    "mnist-test": Builtin(
        "MNIST-test",
        10,
        _with_data4torch(loaders.mnist, "t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"),
        (
            Remote(
                f"{_MNIST}/t10k-images-idx3-ubyte.gz",
                "sha256:8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            ),
            Remote(
                f"{_MNIST}/t10k-labels-idx1-ubyte.gz",
                "sha256:f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
            ),
        ),
        paper_shape=(10000, 28, 28),
        other_addresses=("https://storage.googleapis.com/cvdf-datasets/mnist",),
        other_edition=_jules_file("MNIST-test", "8e3907aa13431803228d5278ad88c0fb32e19ffa"),
    ),
    "cmu-pie": Builtin(
        "CMU-PIE",
        68,
        _with_data4torch(loaders.matlab_faces, "PIE_pose27.mat"),
        (
            Remote(
                f"{_JULE}/matlab/approaches/nmf-deep/Deep-Semi-NMF-master/data/PIE_pose27.mat",
                "sha256:035fdd73d5f4234d958b3c88f20bd8aae3871080246139896a23e61487134680",
            ),
        ),
        paper_shape=(2856, 32, 32),
        other_edition=_jules_file("CMU-PIE", "a0beb23100aa30180fb677f9a4d643983442d6c9"),
    ),
    "umist": Builtin(
        "UMist",
        20,
        _with_data4torch(loaders.matlab_faces, "UMIST.mat"),
        _jules_file("UMist", "69565ec8a2c4f4f8ccf9356b3813ff1b730b3796"),
        paper_shape=(575, 112, 92),
    ),
    "coil-20": Builtin(
        "COIL-20",
        20,
        _with_data4torch(loaders.coil, "coil-20*.zip"),
        (
            Remote(
                f"{_COIL}/coil-20/coil-20-proc.zip",
                "sha256:517c5594820eb40066ba0ff6842e7f09392bf7fde849bf9cb9c28445b0f29e88",
            ),
        ),
        paper_shape=(1440, 128, 128),
        other_addresses=(f"{_COIL_EARLIER}/coil-20",),
        other_edition=_jules_file("COIL-20", "7a6fb42bd7d4416e06a9e2c561e9819c25d7293c"),
    ),
    "coil-100": Builtin(
        "COIL-100",
        100,
        _with_data4torch(loaders.coil, "coil-100*.zip"),
        (Remote(f"{_COIL}/coil-100/coil-100.zip", "sha1:402d86b63cf3ace831f2af03bc9889e5e5c3dd1a"),),
        paper_shape=(7200, 128, 128),
        other_addresses=(f"{_COIL_EARLIER}/coil-100",),
    ),
    "reuters": Builtin(
        "Reuters",
        6,
        (Edition(("Reuters_dim10.mat",), loaders.reuters),),
        (Remote(f"{_MVCLN}/datasets/Reuters_dim10.mat", "git:23c6a91beaa867173cb5451756b356269dacb232"),),
        has_views=True,
    ),
    "caltech101-20": Builtin(
        "Caltech101-20",
        20,
        (Edition(("Caltech101-20.mat",), loaders.matlab_views),),
        (Remote(f"{_PVC}/data/Caltech101-20.mat", "git:7d57e12954e772222dd50fb0079c079ad4230e2f"),),
        has_views=True,
    ),
    "scene-15": Builtin(
        "Scene-15",
        15,
        (Edition(("Scene15.mat",), loaders.matlab_views),),
        (
            Remote(
                f"{_MVCLN}/datasets/Scene15.mat",
                "sha256:ec33b5e1f53eea04ccacc8b7bdfc6091ed490b04214eb41fd83c05a0a173221f",
            ),
        ),
        has_views=True,
    ),
    "pascal": Builtin(
        "Pascal Sentences",
        20,
        (Edition(("Pascal.mat",), loaders.matlab_views),),
        how_to_get="No public copy of its features is known. Save the image and text features as X1 and X2, "
        "one row a pair, and the classes as Y.",
        has_views=True,
    ),
    "mfeat": Builtin(
        "mfeat",
        10,
        (Edition(("mfeat-fac.csv", "mfeat-fou.csv"), loaders.mfeat),),
        how_to_get="It is Multiple Features in the UCI repository. Save each view as CSV, with one header row "
        "and the class in the last column.",
        has_views=True,
    ),
    "wikipedia": Builtin(
        "Wikipedia",
        10,
        (Edition(("Wikipedia.mat",), loaders.matlab_views),),
        how_to_get="It is the 2,866 image and text pairs of Rasiwasia et al. (2010). Save the two views as X1 "
        "and X2, and the classes as Y.",
        has_views=True,
    ),
}


def require_paper_shape(name: str, shape: tuple[int, ...], origin: object) -> None:
    """Refuse images whose number or size differs from the paper's Table A1."""
    expected = BUILTIN[name].paper_shape
    if expected is None:
        return
    if shape[0] != expected[0] or sorted(shape[2:]) != sorted(expected[1:]):  # the images may lie on their side
        raise InputError(
            f"{origin}: gives {shape[0]:,} images of {shape[2]} x {shape[3]}, and {BUILTIN[name].title} has "
            f"{expected[0]:,} of {expected[1]} x {expected[2]} in the paper's Table A1. "
            "To use it all the same, add `--config paper_shapes=false`."
        )


def _matches(path: Path, pattern: str) -> bool:
    return fnmatchcase(path.name.lower(), pattern.lower())


def _entries(folder: Path) -> list[Path]:
    with file_errors(folder):
        return sorted(folder.iterdir()) if folder.is_dir() else []


def find_files(name: str, data_folder: Path) -> list[Path] | None:
    """The preferred edition that is whole in DATA_FOLDER/NAME, in any letter case."""
    folders = [folder for folder in _entries(data_folder) if _matches(folder, name)]
    files = [file for folder in folders for file in _entries(folder)]
    for edition in BUILTIN[name].editions:
        found = [[file for file in files if _matches(file, pattern)] for pattern in edition.patterns]
        if all(found):
            if several := [candidates for candidates in found if len(candidates) > 1]:
                raise InputError(f"any of {first_few(several[0])} could be {BUILTIN[name].title}. Keep one of them.")
            return [candidates[0] for candidates in found]
    return None


def expected_files(name: str, data_folder: Path) -> str:
    """Where the user may put the data set, in words."""
    editions = []
    for edition in BUILTIN[name].editions:
        editions.append(" and ".join(str(data_folder / name / pattern) for pattern in edition.patterns))
    return ", or ".join(editions)


def open_builtin(name: str, files: Sequence[str]) -> Collection:
    """Open `files` with the reader of the edition whose names they have."""
    paths = [Path(file) for file in files]
    edition = next(edition for edition in BUILTIN[name].editions if all(map(_matches, paths, edition.patterns)))
    origin = " and ".join(files) or name
    with file_errors(origin):
        collection = edition.load(*paths)
    if len(collection.classes) != collection.shape[0]:
        raise InputError(f"{origin}: has {collection.shape[0]:,} samples but {len(collection.classes):,} labels")
    return collection


def remotes_in_use(name: str, folder: Path) -> tuple[Remote, ...]:
    """The files to have in `folder`, the set's folder of downloads: its usual ones, unless only the others came."""
    builtin = BUILTIN[name]

    def are_there(remotes: tuple[Remote, ...]) -> bool:
        return bool(remotes) and all((folder / remote.name).is_file() for remote in remotes)

    return (
        builtin.other_edition
        if are_there(builtin.other_edition) and not are_there(builtin.remotes)
        else builtin.remotes
    )


def is_jules_file(file: Path) -> bool:
    return _matches(file, *_DATA4TORCH.patterns)


def jules_remotes(name: str) -> tuple[Remote, ...]:
    """The paper's own input, if JULE's repository has it."""
    remotes = (*BUILTIN[name].remotes, *BUILTIN[name].other_edition)
    return tuple(remote for remote in remotes if is_jules_file(Path(remote.name)))


def fetch(target: Path, mirror: str | None = None) -> None:
    """Download the file that belongs at `target`, which is .../NAME/FILE. With `mirror`, nothing else is asked."""
    name = target.parent.name
    builtin = BUILTIN[name]
    remote = next(remote for remote in (*builtin.remotes, *builtin.other_edition) if remote.name == target.name)
    way_out = f"Try again, or get the file by hand and put it in {name}/ in your data folder."
    if mirror:
        download(remote._replace(url=f"{mirror.rstrip('/')}/{name}/{remote.name}"), target, way_out)
        return

    failures = []
    for url in (remote.url, *(f"{folder}/{remote.name}" for folder in builtin.other_addresses)):
        try:
            download(remote._replace(url=url), target, "")
            return
        except InputError as error:
            failures.append(str(error).strip())
    if builtin.other_edition and remote in builtin.remotes:
        try:
            for other in builtin.other_edition:
                if not target.with_name(other.name).is_file():
                    download(other, target.with_name(other.name), "")
            # It is another file, so it cannot stand in for the one whose checksum names this plan's runs.
            way_out = (
                f"{builtin.title} was downloaded from its second source instead. Run the workflow again to use it."
            )
        except InputError as error:
            failures.append(str(error).strip())
    raise InputError("\n".join([*failures, way_out]))


def _checksum(file: Path, algorithm: str) -> str:
    blob_header = b"blob %d\0" % file.stat().st_size
    start = hashlib.sha1(blob_header) if algorithm == "git" else hashlib.new(algorithm)
    with file.open("rb") as stream:
        return f"{algorithm}:{hashlib.file_digest(stream, lambda: start).hexdigest()}"


def download(remote: Remote, target: Path, way_out: str) -> None:
    """Fetch and check one file. `way_out` ends the message if that fails."""
    import requests

    with atomic_path(target) as scratch:
        try:
            with (
                requests.get(remote.url, stream=True, timeout=_TIMEOUT_SECONDS) as response,
                scratch.open("wb") as file,
            ):
                response.raise_for_status()
                file.writelines(response.iter_content(2**16))
        except requests.RequestException as error:
            raise InputError(f"{remote.url}: could not be downloaded ({error}). {way_out}") from error
        found = _checksum(scratch, remote.checksum.split(":")[0])
        if found != remote.checksum:
            raise InputError(
                f"{remote.url}: gave {scratch.stat().st_size:,} bytes with the checksum {found}, "
                f"not {remote.checksum}. The transfer broke, or the file there has changed. {way_out}"
            )
