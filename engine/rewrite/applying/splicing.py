"""Carries out `replace`: joins drafts to the graph and redirects readers."""

from ...ir.edit import Editor
from ...ir.graph import CONVERSIONS, OUTPUT, PORTS, Operator, Tensor
from ...language.phases import Phase
from ..compiling.rule import CompiledRule
from ..drafts import copy_shape, fresh
from ..frame import Context
from ..shapes import NO_SHAPE, NO_TYPE, check_stated, infer
from ..values import Value, show, tensor
from .ports import place_port


class Splicer:
    """Serves one firing of one rule. `site` lends new operators their place and settings."""

    def __init__(
        self, context: Context, editor: Editor, site: Operator, rule: CompiledRule
    ) -> None:
        self.editor, self._context, self._site, self._rule = editor, context, site, rule.name
        # The tests vouch for the built-in rules' shapes, and a lowering keeps its operator's.
        self._doubts_shapes = not rule.lowers and not rule.name.position.file.installed
        self._added: dict[Operator, Operator] = {}
        self._edits = rule.spec.phase is Phase.EDIT

    def replace_results(self, root: Operator, pick: int, value: Value) -> bool:
        """Each OUTPUT in `value` is added to the graph. The rest stand in for the results."""
        if self._edits and root.kind in PORTS and not self._is_public():
            return False
        news = list(value) if type(value) is tuple else [tensor(value)]
        outputs = [draft for each in news if (draft := _new_output(each))]
        news = [each for each in news if not _new_output(each)]
        if root.kind == OUTPUT and news:
            raise ValueError("only an OUTPUT can stand in for one; write OUTPUT(...) around it")
        for draft in outputs:
            draft.outputs = []
            self._add(draft)
        if root.kind == OUTPUT:
            self.editor.remove(root)
            return True
        if outputs and not news:
            return True
        return self._stand_in(root, pick, news) or bool(outputs)

    def _is_public(self) -> bool:
        model = self._context.model
        return any(model.graphs[number] is self.editor.graph for number in model.public_graphs())

    def _stand_in(self, root: Operator, pick: int, news: list[Value]) -> bool:
        draft = news[0].producer if len(news) == 1 and isinstance(news[0], Tensor) else None
        if draft and not draft.graph and len(root.outputs) != 1 and NO_SHAPE in news[0].marks:
            # With no `like`, it has as many results as the operator that it replaces.
            news = draft.outputs = [fresh(news[0]) for _ in root.outputs]
            for result in news:
                result.producer = draft
        olds = root.outputs if len(news) != 1 or not root.outputs else [root.outputs[pick]]
        if len(news) != len(olds):
            raise ValueError(f"it gives {len(news)} results in place of {len(olds)}")
        if news == olds and not (draft and not olds):
            return False
        moves = [
            (old, self._fitted(tensor(new), old), list(old.readers))
            for old, new in zip(olds, news, strict=True)
        ]
        if draft and not olds:
            self._add(draft)
        for old, new, readers in [(old, self.attach(new), readers) for old, new, readers in moves]:
            if new is not old:
                self.editor.redirect(old, new, readers)
        if not any(result.readers for result in root.outputs):
            self.editor.remove(root)
        return True

    def replace_tensor(self, old: Value, value: Value, matched: list[Operator]) -> bool:
        if not isinstance(old, Tensor):
            raise TypeError(f"only a tensor can be replaced, not {show(old)}")
        readers = [reader for reader in old.readers if reader not in matched]
        readers = [reader for reader in readers if reader not in self._added.values()]
        if not readers or value is old:
            return False
        new = self.attach(self._fitted(tensor(value), old))
        self.editor.redirect(old, new, [op for op in readers if op is not new.producer])
        return True

    def attach(self, value: Tensor) -> Tensor:
        """The tensor in the graph that a draft's result stands for."""
        producer = value.producer
        if not producer:
            return value
        if producer.graph:
            if producer.graph is not self.editor.graph:
                raise ValueError(f"{show(value)} belongs to another subgraph")
            return value
        return self._add(producer).outputs[producer.outputs.index(value)]

    def _add(self, draft: Operator) -> Operator:
        if draft not in self._added:
            for result in draft.outputs:
                infer(self._context, result)
                result.marks.pop(NO_TYPE, None)
                result.name = result.name or f"{self._site.name}/{draft.kind.lower()}"
            if self._doubts_shapes:
                check_stated(self._context, draft)
            draft.inputs = [operand and self.attach(operand) for operand in draft.inputs]
            for slot, operand in enumerate(draft.inputs):
                if operand and not operand.name:
                    operand.name = f"{draft.name}/{slot}"
            draft.rule = self._rule
            if draft.kind in PORTS:
                is_first = all(each.kind != draft.kind for each in self._added)
                place_port(draft, self.editor.graph, self._site, is_first)
            if draft.kind not in CONVERSIONS:
                draft.settings = draft.settings or dict(self._site.settings)
            self._added[draft] = self.editor.add(draft, self._site.place)
        return self._added[draft]

    def _fitted(self, new: Tensor, old: Tensor) -> Tensor:
        """A new tensor takes over the name of the old one, and all that is known of it."""
        if new not in self.editor.graph.tensors:
            if NO_SHAPE in new.marks or new.shape == old.shape:
                copy_shape(new, old)
            if new.marks.pop(NO_TYPE, None):
                new.dtype, new.format = old.dtype, old.format
            new.name, new.marks, new.observed = old.name, old.marks | new.marks, old.observed
        takes_any_shape = (not old.shape and not old.has_rank) or _fits_signature(new, old)
        if new.dtype != old.dtype or (new.shape != old.shape and not takes_any_shape):
            found, wanted = (f"{each.dtype}{list(each.shape)}" for each in (new, old))
            raise ValueError(f"it gives {found} in place of {wanted}")
        new.range = new.range or old.range
        return new


def _new_output(value: Value) -> Operator | None:
    draft = value.producer if isinstance(value, Tensor) else None
    return draft if draft and draft.kind == OUTPUT else None


def _fits_signature(new: Tensor, old: Tensor) -> bool:
    """Where a size is free, the stored one is only a placeholder."""
    wanted = old.shape_signature or old.shape
    sizes = zip(new.shape, wanted, strict=False)
    return len(new.shape) == len(wanted) and all(size in (-1, own) for own, size in sizes)
