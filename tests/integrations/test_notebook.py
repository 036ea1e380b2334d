"""The example notebook, in a real kernel."""

from pathlib import Path

import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

EXAMPLE = Path(__file__).parents[2] / "examples" / "notebook.ipynb"


def test_it_runs_and_shows_tables_and_progress(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook = nbformat.read(EXAMPLE, as_version=4)
    messages = []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, *arguments):
            messages.append(message["content"].get("data", {}).get("text/html", ""))
            return super().process_message(message, *arguments)

    Client(notebook).execute()
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    _, hits, frame, clusters, join, shape = (cell.outputs[-1].data for cell in cells)
    assert "scipy.signal." in hits["text/html"] and "<table" in clusters["text/html"]
    assert "scipy.linalg.eig" in frame["text/html"]
    assert "scipy.linalg.det" in join["text/html"] and "scipy.stats.normaltest" in join["text/html"]
    assert shape["text/plain"].startswith("(")
    assert any("<progress" in html for html in messages)
    assert not any(output.output_type == "stream" for cell in cells for output in cell.outputs)
