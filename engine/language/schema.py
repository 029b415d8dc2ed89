"""What a rule file may say. The descriptions become the editor's help."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from .code import Code
from .phases import Phase
from .source import Text
from .yaml_tree import Items

FORMAT_VERSION = 1
ANY_PRECISION = "default"

_JSON_VALUES = ["string", "number", "boolean", "array"]


def _text(value: Any) -> Text:
    if value is None:
        raise ValueError("a value is missing here; for no value, write `none`")
    if not isinstance(value, Text):
        raise ValueError("expected text here; quote it if it has a comma, colon or bracket")
    return value


def _source(value: Any) -> Text:
    """YAML reads an unquoted `[1, 2]` as a list, which is also what the expression means."""
    if isinstance(value, Items):
        return Text.at(f"[{', '.join(map(_source, value))}]", value.position)
    return _text(value)


def _wrapped(value: Any, key: str) -> Any:
    """A bare value as the mapping that it abbreviates."""
    return value if isinstance(value, dict) else {Text.at(key, _source(value).position): value}


def _cases(value: Any) -> Any:
    is_cases = isinstance(value, list) and any(isinstance(case, dict) for case in value)
    return value if is_cases else [_wrapped(value, "value")]


def _short(key: str, long: Any) -> BeforeValidator:
    return BeforeValidator(lambda value: _wrapped(value, key), long | Expression)


Word = Annotated[Text, PlainValidator(_text), WithJsonSchema({"type": ["string", "number"]})]
Expression = Annotated[
    Code,
    PlainValidator(lambda value: Code(_source(value))),
    WithJsonSchema({"type": _JSON_VALUES, "items": {"type": _JSON_VALUES}}),
]
Pattern = Annotated[
    Code,
    PlainValidator(lambda value: Code(_text(value), "pattern")),
    WithJsonSchema({"type": "string"}),
]
Bindings = dict[Word, Expression]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Words = Annotated[list[Word], BeforeValidator(_listed, list[Word] | Word)]
Guards = Annotated[list[Expression], BeforeValidator(_listed, list[Expression] | Expression)]
Clauses = Annotated[list[Pattern], BeforeValidator(_listed, list[Pattern] | Pattern)]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_absent(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}

    def _needs_one_of(self, *keys: str) -> Self:
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError(f"give exactly one of {', '.join(f'`{key}`' for key in keys)}")
        return self


class Check(Spec):
    """A condition, and what follows when it fails. A message may hold `{expressions}`."""

    that: Expression
    error: Word | None = Field(None, description="Stop with this message.")
    warn: Word | None = Field(None, description="Go on, with this warning.")
    skip: Word | None = Field(None, description="Leave the operator alone, for this reason.")

    @model_validator(mode="after")
    def _has_one_outcome(self) -> Self:
        return self._needs_one_of("error", "warn", "skip")


class Subgraph(Spec):
    let: Bindings = Field(
        {}, description="Named values, in order. A tensor takes its name from here."
    )
    graph: Expression = Field(description="The output, or a list of them.")


class Example(Subgraph):
    """A small model that `qrewrite test` builds, rewrites, snapshots and runs."""

    name: Word | None = Field(None, description="For its snapshot; by default, its number.")
    subgraphs: list[Subgraph] = Field([], description="Subgraphs 1 and up.")
    recipe: Word | None = Field(None, description="By default, one with no accuracy rules.")
    target: Word | None = Field(None, description="Whose limits apply, and whose runtimes run it.")
    settings: Bindings = Field({}, description="As given by `--set`.")
    precisions: Words | None = Field(None, description="By default, all that the entry claims.")
    fires: bool = Field(True, description="False for a near miss, which must be left alone.")
    error: Word | None = Field(None, description="Part of the message that must stop the run.")
    min_sqnr: float | None = Field(None, description="The least accuracy of the result, in dB.")
    exact: bool = Field(True, description="False if a `prepare` rule may change the float result.")
    data: bool = Field(True, description="False to use stored ranges, and not calibrate.")
    runs: bool = Field(True, description="False if no interpreter can run the graph as given.")


Examples = Annotated[
    list[Annotated[Example, _short("graph", Example)]],
    BeforeValidator(_listed, list[Example | Expression] | Example | Expression),
]


class Rule(Spec):
    rule: Word = Field(description="A unique name. Reusing one from `extends` replaces it.")
    phase: Phase = Field(description="When it runs.")
    priority: int = Field(0, description="The highest wins.")
    enabled: Guards = Field([], description="Conditions on the run's settings.")
    match: Clauses = Field(min_length=1, description="Patterns; the first is `root`.")
    when: Guards = Field([], description="Conditions on the match, all of which must hold.")
    observe: Bindings = Field({}, description="Statistics to take on the calibration data.")
    check: list[Check] = Field([], description="Conditions that `error`, `warn` or `skip`.")
    let: Bindings = Field({}, description="Named values, computed when first used.")
    set: Bindings = Field({}, description="Attributes to change, such as `root.precision`.")
    replace: Annotated[Bindings, _short("root", Bindings)] = Field(
        {}, description="What stands in for the root's results, or for matched tensors by name."
    )
    because: Word | None = Field(None, description="Why it changes a precision, for the summary.")
    optional: bool = Field(False, description="Lets a `select` rule match nothing.")
    examples: Examples = Field([], description="Graphs where it fires, and near misses.")

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.set or self.replace or self.check):
            raise ValueError("a rule needs `set`, `replace` or `check`")
        return self


class Case(Spec):
    """One case of a function. The first that applies gives the result."""

    match: Clauses = []
    when: Guards = []
    let: Bindings = {}
    value: Expression | None = None
    skip: Word | None = Field(None, description="The calling rule misses, for this reason.")

    @model_validator(mode="after")
    def _has_one_outcome(self) -> Self:
        return self._needs_one_of("value", "skip")


class Entry(Spec):
    """All that is known about one operator."""

    op: Pattern = Field(description="Its signature, which names the ports: `y @ OP(x, w, b?)`.")
    ports: dict[Word, Annotated[Bindings, _short(ANY_PRECISION, Bindings)]] = Field(
        {}, description="A role for each port that is quantized, or one per precision."
    )
    precisions: Words | None = Field(None, description="By default, all with integer activations.")
    quantizable: bool = Field(True, description="False keeps it float, and needs a `reason`.")
    reason: Word | None = Field(None, description="Why it lacks a precision.")
    check: list[Check] = Field([], description="Limits of its kernels; `f_x` is the format of x.")
    options: Bindings = Field({}, description="Options to set when it is lowered.")
    commutative: bool = Field(False, description="Patterns try its two operands in both orders.")
    stateful: bool = Field(False, description="It may not be shared, or dropped when unread.")
    version: Expression | None = Field(None, description="The least that fits types and options.")
    releases: Words = Field([], description="The first runtime release of versions 1, 2, ...")
    properties: Bindings = Field({}, description="Facts for rules to match on.")
    examples: Examples = Field([], description="Graphs to try at each precision.")

    @model_validator(mode="after")
    def _explains_itself(self) -> Self:
        if not self.quantizable and not self.reason:
            raise ValueError("`quantizable: false` needs a `reason`")
        return self


class Trial(Spec):
    """Settings that are kept only if they help on samples that were set aside."""

    set: Bindings = Field(min_length=1, description="The values to try.")
    when: Guards = Field([], description="Conditions on the settings kept so far.")
    gain: float = Field(0, description="The least gain that is worth the change, in dB.")


class Recipe(Spec):
    recipe: Word
    about: Word | None = None
    needs_ranges: bool = False
    default: bool = Field(False, description="One with ranges and one without may be the default.")
    settings: Bindings = {}
    trials: list[Trial] = Field([], description="Changes to try in turn, given data.")
    judged_with: Bindings = Field({}, description="Settings for the copies that trials score.")


class Target(Spec):
    target: Word
    about: Word | None = None
    default: bool = False
    verify: list[Literal["xnnpack", "cpu", "micro", "vela"]] = Field(
        ["xnnpack", "cpu"], description="The runtimes that must accept the output."
    )
    settings: Bindings = {}
    supports: dict[Word, Words] | None = Field(None, description="Operators by precision.")
    check: dict[Word, list[Check]] = Field({}, description="Further limits, by operator.")


class Defaults(Spec):
    recipe: Word | None = None
    target: Word | None = None


class RuleFile(Spec):
    """A qrewrite rule file."""

    version: int = Field(FORMAT_VERSION, ge=1, description="The version of the file format.")
    extends: Words = Field([], description="`builtin`, or paths relative to this file.")
    disable: Words = Field([], description="Rules and operators to drop from what it extends.")
    defaults: Defaults | None = Field(
        None, description="The `recipe` and `target` if no flag says."
    )
    enabled: Guards = Field([], description="Conditions for every rule of this file.")
    settings: Bindings = Field({}, description="Values that a recipe or a rule may change.")
    marks: Bindings = Field({}, description="Attributes that rules may set on tensors.")
    properties: Bindings = Field({}, description="Attributes that entries may give operators.")
    precisions: dict[Word, Bindings] = Field({}, description="Named sets of types, for roles.")
    functions: dict[
        Word, Annotated[list[Case], BeforeValidator(_cases, list[Case] | Case | Expression)]
    ] = Field({}, description="`name(parameters)`, with an expression or a list of cases.")
    ops: list[Entry] = Field([], description="One entry for each operator.")
    rules: list[Rule] = Field([], description="Rewrites.")
    recipes: list[Recipe] = Field([], description="Sets of settings, for `--recipe`.")
    targets: list[Target] = Field([], description="Runtimes and their limits, for `--target`.")
