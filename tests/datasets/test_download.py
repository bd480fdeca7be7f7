"""Downloads, against a server on loopback."""

import hashlib
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from tests.datasets.published_files import WRITERS, write_data4torch, write_usps
from tests.workflow.running import planned_jobs, snakemake
from unispace import InputError
from unispace.datasets import builtin as downloading
from unispace.datasets.builtin import BUILTIN, Remote, download, fetch, remotes_in_use
from unispace.experiment.plan import Plan

CONTENT = bytes(range(256)) * 999
SHA256 = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested.append(self.path)
        case = self.path.split("/")[1]
        if case == "silent":
            self.rfile.read()
            return
        self.send_response({"missing": 404, "moved": 302}.get(case, 200))
        self.send_header("Location", "/whole/file")
        if case != "cut-without-length":
            self.send_header("Content-Length", len(CONTENT))
        self.end_headers()
        self.wfile.write(CONTENT[:999] if case.startswith("cut") else CONTENT[::-1] if case == "other" else CONTENT)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requested, running.url = [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.shutdown()


def test_each_kind_of_checksum_accepts_the_file(server, tmp_path):
    blob = subprocess.run(["git", "hash-object", "--stdin"], input=CONTENT, capture_output=True).stdout.decode().strip()
    for number, checksum in enumerate([SHA256, f"sha1:{hashlib.sha1(CONTENT).hexdigest()}", f"git:{blob}"]):
        download(Remote(f"{server.url}/moved/file", checksum), tmp_path / str(number), "")
        assert (tmp_path / str(number)).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("missing", "404"),
        ("cut", "could not be downloaded"),
        ("cut-without-length", "gave 999 bytes"),
        ("other", "has changed"),
        ("silent", "timed out"),
    ],
)
def test_a_broken_transfer_leaves_no_file(case, cause, server, tmp_path, monkeypatch):
    monkeypatch.setattr(downloading, "_TIMEOUT_SECONDS", 0.3 if case == "silent" else 60)
    with pytest.raises(InputError, match=f"/{case}/file: .*{cause}.*By hand"):
        download(Remote(f"{server.url}/{case}/file", SHA256), tmp_path / "file", "By hand.")
    assert not list(tmp_path.iterdir())


@pytest.mark.long
def test_prepare_downloads_only_what_the_data_folder_lacks(server, tmp_path, monkeypatch):
    monkeypatch.delenv("UNISPACE_DATA", raising=False)
    config = {"experiment": "e", "mirror": f"{server.url}/other", "datasets": [{"name": "usps"}]}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    assert "put it in usps/ in your data folder" in snakemake(tmp_path, "prepare", status=1)
    assert server.requested == ["/other/usps/usps_all.mat"] * 3
    assert not list(tmp_path.glob("results/store/downloads/*/*"))

    (tmp_path / "mine/usps").mkdir(parents=True)
    write_usps(tmp_path / "mine/usps")
    monkeypatch.setenv("UNISPACE_DATA", str(tmp_path / "mine"))
    assert "download" not in planned_jobs(tmp_path)
    snakemake(tmp_path, "prepare")
    record = yaml.safe_load((tmp_path / "results/e/datasets/usps.json").read_text())
    assert record["sha256"] == hashlib.sha256((tmp_path / "mine/usps/usps_all.mat").read_bytes()).hexdigest()
    assert (record["files"], record["source_shape"], len(server.requested)) == ("usps_all.mat", "20 x 1 x 6 x 6", 3)


def publish(monkeypatch, server, usual, other_address, other_edition):
    """USPS, with every source on the local server."""
    local = BUILTIN["usps"]._replace(
        remotes=(Remote(f"{server.url}/{usual}/usps_all.mat", SHA256),),
        other_addresses=(f"{server.url}/{other_address}",),
        other_edition=(Remote(f"{server.url}/{other_edition}/data4torch.h5", SHA256),),
    )
    monkeypatch.setitem(BUILTIN, "usps", local)


def test_a_second_address_stands_in_for_the_first(server, tmp_path, monkeypatch):
    publish(monkeypatch, server, "missing", "whole", "whole")
    fetch(tmp_path / "usps/usps_all.mat")
    assert server.requested == ["/missing/usps_all.mat", "/whole/usps_all.mat"]
    assert (tmp_path / "usps/usps_all.mat").read_bytes() == CONTENT


def test_another_edition_is_fetched_under_its_own_name_and_used_by_the_next_plan(server, tmp_path, monkeypatch):
    publish(monkeypatch, server, "missing", "other", "whole")
    assert [remote.name for remote in remotes_in_use("usps", tmp_path / "usps")] == ["usps_all.mat"]
    with pytest.raises(InputError, match="Run the workflow again"):
        fetch(tmp_path / "usps/usps_all.mat")
    assert [remote.name for remote in remotes_in_use("usps", tmp_path / "usps")] == ["data4torch.h5"]


@pytest.mark.parametrize("name", ["usps", "mnist-test", "cmu-pie", "coil-20", "umist"])
def test_jules_edition_is_downloaded_even_beside_the_publishers_files(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("UNISPACE_DATA", raising=False)
    folder = tmp_path / "mine" / name
    folder.mkdir(parents=True)
    WRITERS[name](folder)
    config = {"experiment": "e", "data": "mine", "datasets": [{"name": name, "edition": "jule"}]}
    config["methods"] = [{"name": "jule", "tasks": ["hyperparameters"]}]
    ((file, remote),) = Plan(config).downloads.items()
    assert file == f"results/store/downloads/jule/{name}/data4torch.h5"
    usual = config | {"data": None, "datasets": [{"name": name}]}
    before = Plan(usual).downloads
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).touch()
    assert Plan(usual).downloads == before, "another experiment on the same store keeps its data"
    assert remote.url.lower().endswith(f"/datasets/{name}/data4torch.h5")
    write_data4torch(folder)
    assert not Plan(config).downloads
    for dataset in ({"name": "coil-100"}, {"name": name, "path": str(folder / "data4torch.h5")}):
        with pytest.raises(InputError, match=r"datasets\[0\]\.edition"):
            Plan(config | {"datasets": [dataset | {"edition": "jule"}]})


def test_a_mirror_is_the_only_source(server, tmp_path, monkeypatch):
    publish(monkeypatch, server, "whole", "whole", "whole")
    with pytest.raises(InputError, match="404"):
        fetch(tmp_path / "usps/usps_all.mat", f"{server.url}/missing")
    assert server.requested == ["/missing/usps/usps_all.mat"]


@pytest.mark.long
def test_another_mirror_leaves_a_finished_download_alone(server, tmp_path, monkeypatch):
    monkeypatch.delenv("UNISPACE_DATA", raising=False)
    folder = tmp_path / "results/store/downloads/usps"
    folder.mkdir(parents=True)
    write_usps(folder)
    for mirror in ("whole", "missing"):
        config = {"experiment": "e", "mirror": f"{server.url}/{mirror}", "datasets": [{"name": "usps"}]}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
        snakemake(tmp_path, "prepare", "--forceall")
    assert (folder / "usps_all.mat").is_file()
    assert server.requested == []
