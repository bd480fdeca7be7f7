import pytest

from tests.workflow.running import snakemake
from tests.workflow.small import make_folder, results


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    folder = make_folder(tmp_path_factory.mktemp("undisturbed"))
    snakemake(folder, "tables")
    assert "table_1.tex" in results(folder)
    return results(folder)
