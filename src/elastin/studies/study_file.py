"""Study files: TOML, checked against a model, with paths relative to the file."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pydantic

from elastin.support import FilePath, InputError, read_text

_TABLE = "must be a table of names and values, such as { x = 1.0 }"
_PROBLEMS = {
    "missing": "is missing. Add it",
    "list_type": 'must be a list, with each item on its own, such as ["python", "model.py"]',
    "dict_type": _TABLE,
    "model_type": _TABLE,
}


class Section(pydantic.BaseModel):
    """A table of a study, in which an unknown key is an error."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                hint = "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(key, known, 1))
                raise ValueError(f"unknown key {key!r}.{hint} Use one of: {', '.join(known)}")
        return data


def beside_study(path: Path, info: pydantic.ValidationInfo) -> Path:
    return Path(info.context or ".") / path.expanduser()


StudyPath = Annotated[Path, pydantic.AfterValidator(beside_study)]
Study = TypeVar("Study", bound=Section)


def read_study(source: FilePath | dict[str, Any], model: type[Study]) -> Study:
    """From a file, or from a dictionary with the same keys, whose paths count from the working folder."""
    try:
        if isinstance(source, dict):
            return model.model_validate(source)
        return model.model_validate(tomllib.loads(read_text(Path(source))), context=Path(source).parent)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source}: is not TOML: {error}. In paths, write / for a backslash.") from error
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part) for part in first["loc"] if part != "")
        problem = _PROBLEMS.get(first["type"], first["msg"].removeprefix("Value error, "))
        name = "The study" if isinstance(source, dict) else source
        raise InputError(f"{name}: {place + ': ' if place else ''}{problem}.") from error
