"""Each call and command line that commit 74e3251 accepted is accepted."""

import dataclasses
import inspect
from pathlib import Path

import pytest
import typer
import yaml

import qrewrite
from qrewrite import cli

INTERFACE = yaml.safe_load((Path(__file__).parent / "saved" / "interface.yaml").read_bytes())


def test_each_name_is_public():
    names = {*INTERFACE["functions"], *INTERFACE["classes"], *INTERFACE["errors"]}
    assert names <= set(qrewrite.__all__)
    for name in INTERFACE["errors"]:
        assert issubclass(getattr(qrewrite, name), qrewrite.QRewriteError)


@pytest.mark.parametrize("name", INTERFACE["functions"])
def test_a_function_takes_its_arguments(name):
    was, signature = INTERFACE["functions"][name], inspect.signature(getattr(qrewrite, name))
    signature.bind(**dict.fromkeys(was["required"]))
    signature.bind(**dict.fromkeys(was["positional"] + was["keywords"]))
    assert list(signature.parameters)[: len(was["positional"])] == was["positional"]
    signature.bind(*was["positional"], **dict.fromkeys(was["keywords"]))
    for word in was["defaults"].keys() & signature.parameters.keys():
        assert repr(signature.parameters[word].default) == was["defaults"][word], word


@pytest.mark.parametrize("name", INTERFACE["classes"])
def test_a_result_has_its_fields(name):
    result = getattr(qrewrite, name)
    fields = dataclasses.fields(result) if dataclasses.is_dataclass(result) else ()
    assert set(INTERFACE["classes"][name]) <= {*dir(result), *(each.name for each in fields)}


@pytest.mark.parametrize("name", INTERFACE["commands"])
def test_a_command_takes_its_flags(name):
    was, command = INTERFACE["commands"][name], typer.main.get_command(cli.app).commands[name]

    def parsed(*flags):
        required = (word for flag in was["required"] for word in (flag, "1"))
        return command.make_context(name, [*was["arguments"], *required, *flags]).params

    plain = parsed()
    for switch in was["switches"]:
        assert parsed(switch) != plain, switch
    for option in was["options"]:
        assert parsed(option, "bgr" if option == "--channel-order" else "2") != plain, option
