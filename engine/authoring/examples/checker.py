"""Puts one example through the pipeline, and through the real interpreters."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from ...data.samples import Samples
from ...errors import ModelError, QRewriteError
from ...ir.graph import CONVERSIONS, Operator
from ...ir.model import Model
from ...language.contract import FLOAT, PRECISION, REASON
from ...language.phases import Phase
from ...language.schema import Entry, Recipe, Rule
from ...numerics.dtypes import bits
from ...pipeline.computation import Mode, computation_of
from ...pipeline.configuration import Configuration, Settings, configure
from ...pipeline.editing.edit import edit
from ...pipeline.measuring import Measurer
from ...pipeline.phases import Outcome, Pipeline
from ...rewrite.catalogue import is_integer
from ...rewrite.compiling.program import Program
from ...rewrite.frame import Context
from ...runtime.kernels import RuntimeKernels
from ...runtime.runner import Runner
from ...runtime.scoring import Reference
from ...runtime.verification import check_runs
from .building import build, saved
from .conditions import Misses
from .delegate import XNNPACK, misjudged
from .listing import NamedExample
from .properties import disproved
from .snapshots import FORMAT_LINE, property_lines, section

EXACT_SQNR = 80.0  # What float arithmetic in another order still reaches.
USUAL_SQNR, SQNR_PER_BIT = 25.0, 3.5  # With 8 bits, and how much less for each bit fewer.

_PLAIN = "plain example"  # A recipe that leaves every setting but the precision at its default.


@dataclass
class ExampleReport:
    snapshot: str = ""
    problems: list[str] = field(default_factory=list)
    sqnr: dict[str, float] = field(default_factory=dict)
    refuted: set[str] = field(default_factory=set)  # Its rule's conditions that were false.


class ExampleChecker:
    """Serves any number of cases with one program and one child process."""

    def __init__(self, program: Program, runner: Runner) -> None:
        rules, usual = program.rules, configure(program).recipe
        precision = {name: code for name, code in usual.settings.items() if name == PRECISION}
        plain = Recipe.model_construct(recipe=_PLAIN, needs_ranges=True, settings=precision)
        # A rule that selects by name matches nothing in other rules' examples.
        lenient = {name: r.model_copy(update={"optional": True}) for name, r in rules.rules.items()}
        recipes = {**rules.recipes, _PLAIN: plain}
        self.program = Program(replace(rules, rules=lenient, recipes=recipes))
        self.runner = runner

    def run(self, case: NamedExample) -> ExampleReport:
        return _Run(self, case).trial()


class _Run:
    def __init__(self, bench: ExampleChecker, case: NamedExample) -> None:
        self._program, self._runner = bench.program, bench.runner
        self._case, self._example = case, case.example
        self._built = build(self._program.rules, case.example, self._runner)
        self._model, self._trial = self._built.model, ExampleReport()
        self._intended = self._model
        self._sections: list[str] = []
        self._fail = self._trial.problems.append

    def trial(self) -> ExampleReport:
        owner, expected = self._case.owner, self._example.error
        try:
            self._try_rule(owner) if isinstance(owner, Rule) else self._try_entry(owner)
        except QRewriteError as error:
            if not expected or " ".join(expected.split()) not in str(error):
                raise
            message = getattr(error, "message", error)  # Without a line number, which may move.
            self._sections = [section("before", self._model), f"# error\n{message}\n"]
        else:
            if expected:
                self._fail(f"it did not stop with the error `{expected}`")
        self._trial.snapshot = FORMAT_LINE + "\n".join(self._sections)
        return self._trial

    @cached_property
    def _samples(self) -> Samples:
        return self._built.samples

    @cached_property
    def _reference(self) -> Reference:
        model = self._intended
        return Reference(self._runner, saved(self._runner, model), model, self._samples)

    def _configure(self, precision: str | None = None) -> Configuration:
        example = self._example
        settings: Settings = {str(name): code for name, code in example.settings.items()}
        settings |= {PRECISION: precision} if precision else {}
        configuration = configure(
            self._program, example.recipe or _PLAIN, example.target, settings, from_rules=True
        )
        return replace(configuration, kernels=RuntimeKernels(self._runner))

    def _pipeline(self, configuration: Configuration, misses: Misses | None = None) -> Pipeline:
        calibrates = self._example.runs and self._example.data
        measurer = Measurer(self._runner, self._samples) if calibrates else None
        return Pipeline(configuration, self._model, measurer, {}, misses, strict=True)

    def _try_edit(self, rule: Rule) -> None:
        """The result is meant to differ, so it only has to run."""
        misses = Misses(rule)
        self._trial.refuted = misses.refuted
        done = edit(self._configure(), self._model, misses)
        count = done.configuration.edits[rule.rule]
        if bool(count if rule.set or rule.replace else done.warnings) != self._example.fires:
            self._fail(self._surprise(rule, misses))
        self._sections.append(section("before edit", self._model))
        if self._example.fires:
            self._sections.append(section("after edit", done.model))
        fired = f"{rule.rule} x{count}" if count else "no"
        self._sections.append("\n".join(["# fired", fired, *done.warnings, ""]))
        if self._example.runs:
            path = saved(self._runner, done.model)
            if not (verdict := check_runs(self._runner, path, done.model, None, "cpu")).ok:
                self._fail(f"the edited model does not run: {verdict.message}")

    def _try_rule(self, rule: Rule) -> None:
        if rule.phase is Phase.EDIT:
            self._try_edit(rule)
            return
        configuration, phases = self._configure(), list(Phase)
        misses, earlier = Misses(rule), phases[: phases.index(rule.phase)]
        self._trial.refuted = misses.refuted  # Shared, since the run may end in an expected error.
        pipeline = self._pipeline(configuration, misses)
        before = pipeline.run(until=earlier[-1]) if earlier else Outcome(self._model)
        after = pipeline.run(until=rule.phase)
        fired = after.fired - before.fired
        warnings = [warning for warning in after.warnings if warning not in before.warnings]
        only_checks = not rule.set and not rule.replace
        if bool(warnings if only_checks else fired[rule.rule]) != self._example.fires:
            self._fail(self._surprise(rule, misses))
        self._sections.append(section(f"before {rule.phase}", before.model, with_notes=True))
        if self._example.fires:
            self._sections.append(section(f"after {rule.phase}", after.model, with_notes=True))
        lines = [f"{name} x{count}" for name, count in sorted(fired.items()) if name == rule.rule]
        self._sections.append("\n".join(["# fired", *(lines or ["no"]), *warnings, ""]))
        if rule.changes_result and self._example.fires:
            # Quantization is judged by the changed model, which only early phases leave float.
            is_float = rule.phase in phases[: phases.index(Phase.LOWER)]
            self._intended = after.model if is_float else pipeline.run().model
        elif rule.phase is Phase.PREPARE and self._example.fires and self._example.exact:
            self._score("float", after.model, ["cpu"], EXACT_SQNR, "`exact: false`")
        self._verify(configuration, pipeline.run().model)

    def _surprise(self, rule: Rule, misses: Misses) -> str:
        if not self._example.fires:
            return f"`{rule.rule}` fired on this near miss"
        silence = "it is not enabled, changes nothing, or meets no operator that it matches"
        return "\n".join([f"`{rule.rule}` did not fire:", *(misses.reasons or [silence])])

    def _try_entry(self, entry: Entry) -> None:
        kind, example = self._case.subject, self._example
        if not (operator := next(iter(self._subjects(self._model)), None)):
            self._fail(f"the example has no {kind}")
            return
        usual = self._configure()
        context = Context(self._program, self._model, usual.settings, usual.target)
        self._sections.append(section("before", self._model) + property_lines(context, operator))
        if example.runs and example.fires:
            self._trial.problems += disproved(self._program, self._runner, self._built, kind)
        self._ask_delegate(entry, usual, FLOAT, self._model)
        claimed = self._program.precisions_on(kind, usual.target)
        is_chosen = example.recipe or PRECISION in example.settings
        precisions = [*(example.precisions or ([] if is_chosen else claimed))]
        for precision in precisions or [""]:
            configuration = self._configure(precision)
            model = self._pipeline(configuration).run().model
            self._sections.append(section(configuration.settings[PRECISION], model))
            if claimed and kind not in CONVERSIONS:
                self._check_precision(configuration, model)
                if example.fires:
                    wanted = str(configuration.settings[PRECISION])
                    self._ask_delegate(entry, configuration, wanted, model)
            self._verify(configuration, model)

    def _ask_delegate(
        self, entry: Entry, configuration: Configuration, precision: str, result: Model
    ) -> None:
        """A user's entry may be silent on XNNPACK, but a built-in one's silence is a claim."""
        own = [name for name in entry.properties if not name.position.file.installed]
        if self._example.runs and (XNNPACK in own or self._case.is_installed):
            settings, target = configuration.settings, configuration.target
            context = Context(self._program, self._model, settings, target)
            operator = self._subjects(self._model)[0]
            self._trial.problems += misjudged(self._runner, context, operator, precision, result)

    def _subjects(self, model: Model) -> list[Operator]:
        operators = (op for graph in model.graphs for op in graph.operators)
        return [op for op in operators if self._program.catalogue.name_of(op) == self._case.subject]

    def _check_precision(self, configuration: Configuration, model: Model) -> None:
        kind, wanted = self._case.subject, configuration.settings[PRECISION]
        for op in self._subjects(model):
            stored = {tensor.dtype for tensor in op.tensors() if tensor.format}
            is_lowered = (
                wanted.fields["activation"] in stored
                if is_integer(wanted)
                else computation_of(op).mode is Mode.COMPRESSED_WEIGHTS
            )
            reason = op.settings.get(REASON, "no rule lowers it")
            if not is_lowered and not self._example.fires:
                self._sections[-1] += f"  note not {wanted}: {reason}\n"
            elif not is_lowered:
                self._fail(f"{kind} did not become {wanted}: {reason}")
            elif not self._example.fires:
                self._fail(f"{kind} became {wanted} in this near miss")

    def _verify(self, configuration: Configuration, model: Model) -> None:
        precision, least = configuration.settings[PRECISION], self._example.min_sqnr
        if least is None:
            narrowest = min(bits(precision.fields.get("weight") or "int8"), 8)
            least = USUAL_SQNR - SQNR_PER_BIT * (8 - narrowest)
        self._score(str(precision), model, [*configuration.target.verify], least, "`min_sqnr`")

    def _score(self, label: str, model: Model, engines: list[str], least: float, key: str) -> None:
        if not self._example.runs:
            return
        reference, path = self._reference, saved(self._runner, model)
        for engine in engines:
            if engine not in ("xnnpack", "cpu"):  # An extra, which may not be installed.
                verdict = check_runs(self._runner, path, model, self._samples, engine)
                if verdict.available and not verdict.ok:
                    self._fail(f"the {label} result does not run: {verdict.message}")
                if not verdict.ok or engine == "vela":
                    continue
            try:
                sqnr = reference.score(path, model, engine=engine).sqnr
            except ModelError as error:
                original = saved(self._runner, self._model), self._model, self._samples
                if check_runs(self._runner, *original, engine).ok:
                    self._fail(f"the {label} result does not run on {engine}: {error}")
                continue
            self._trial.sqnr[label] = min(sqnr, self._trial.sqnr.get(label, sqnr))
            if sqnr < least:
                self._fail(
                    f"the {label} result scores {sqnr:.1f} dB on {engine}, below {least:g}; "
                    f"if that is as it should be, give the example {key}"
                )
