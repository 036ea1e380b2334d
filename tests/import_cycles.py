"""A contract for import-linter, whose own `acyclic_siblings` judges folders, not modules."""

from graphlib import CycleError, TopologicalSorter

from importlinter import Contract, ContractCheck, output


class AcyclicModules(Contract):
    def check(self, graph, verbose):
        # The graph has no compiled modules, and takes an import of one for that of its package.
        imports = {m: graph.find_modules_directly_imported_by(m) - {m} for m in graph.modules}
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            return ContractCheck(kept=False, metadata={"cycle": error.args[1][::-1]})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check):
        output.print_error(" -> ".join(check.metadata["cycle"]))
