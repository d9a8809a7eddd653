import nbformat
from nbclient import NotebookClient

import derive

CELL = "%%derive result\nx ~ Poisson(lambda)\ngiven x = $counts\nask mle(lambda)"


def test_a_real_kernel_gives_the_outputs_that_were_filled_in(tmp_path):
    solution = derive.solve("x ~ Bernoulli(theta)", ["mle(theta)", "mle(1/(1 - theta))"], {"x": [1, 1, 1]})
    notebook = nbformat.reads(solution.render("ipynb"), 4)
    nbformat.validate(notebook)

    def shown():
        return [output["data"]["text/markdown"] for cell in notebook.cells for output in cell.get("outputs", [])]

    before = shown()
    notebook.cells += map(nbformat.v4.new_code_cell, ["%load_ext derive\ncounts = [1, 2, 6]", CELL])
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    *again, from_the_cell = shown()
    assert again == before
    assert len(again) == 2
    assert r"\boxed{\hat{\lambda} = 3}" in from_the_cell
