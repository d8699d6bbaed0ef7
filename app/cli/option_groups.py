"""Options that several commands take, written once as the parameters of a function.

A command's parameter of the type `Annotated[T, Group(function)]` is replaced by the parameters of that
function, and the command gets what the function returns. Typer itself has no such grouping.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any, get_args


@dataclass(frozen=True)
class Group:
    function: Callable[..., object]

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return signature(self.function).parameters


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    own = signature(command).parameters
    groups = {name: it for name in own for it in get_args(own[name].annotation) if isinstance(it, Group)}

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group.function(**{each: arguments.pop(each) for each in group.parameters})
        command(**arguments)

    expanded = [
        each.replace(kind=Parameter.KEYWORD_ONLY)
        for name in own
        for each in (groups[name].parameters.values() if name in groups else [own[name]])
    ]
    wrapper.__signature__ = Signature(expanded)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in expanded}
    return wrapper


def given(**options: object) -> dict[str, Any]:
    """The options that the user did not leave out."""
    return {name: option for name, option in options.items() if option is not None}
