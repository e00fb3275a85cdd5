"""What the mock model does, whichever API it is asked through.

A test writes a script, NAME.json, and puts PLAY:NAME in a prompt or a message. Each request whose
conversation names that script last gets the script's next step, and after those a plain reply.

    {"say": TEXT}           reply with this text
    {"hold": FILE}          stream lines until the file exists
    {"fail": STATUS}        answer this and every later request with that HTTP status;
                            with "until": FILE, only until the file exists
    {"limit": SECONDS}      refuse this request, as a subscription does until that Unix time
    {"run": COMMAND}        call the shell tool
    {"ask": COMMAND}        the same, but Codex asks to leave its sandbox
    {"question": TEXT}      ask the user to choose
    {"tool": NAME, "input": {...}}
"""

import itertools
import json
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

Json = dict[str, Any]


class Entry(NamedTuple):
    """A piece of a conversation. The model's own have the role "model", results "tool"."""

    role: str
    text: str


@dataclass
class Call:
    name: str
    arguments: Json


Reply = Call | Iterable[str]


class Api(Protocol):
    """One request, in one maker's dialect."""

    def history(self) -> Iterator[Entry]: ...

    def aside(self) -> str | None:
        """The answer, if this is no turn of the conversation but a request for a title or such."""

    def shell(self, command: str, escalate: bool) -> Call: ...

    def question(self, question: Json) -> Call: ...

    def whole(self, text: str) -> Json | None:
        """The response, if the request wants no stream."""

    def stream(self, serial: int, reply: Reply) -> Iterator[str]: ...


class Scripts:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.played: Counter[str] = Counter()

    def next_step(self, history: list[Entry]) -> Json:
        told = "\n".join(text for role, text in history if role not in ("model", "tool"))
        for name in re.findall(r"PLAY:(\w+)", told)[-1:]:
            steps: list[Json] = json.loads((self.folder / f"{name}.json").read_text())
            for step in steps[self.played[name] :]:
                if "until" in step and Path(step["until"]).exists():
                    break
                self.played[name] += "fail" not in step
                return step
        return {"say": "Mock reply."}


def perform(step: Json, api: Api) -> Reply:
    match step:
        case {"say": text}:
            return [text]
        case {"hold": gate}:
            return hold(Path(gate))
        case {"run": command} | {"ask": command}:
            return api.shell(command, escalate="ask" in step)
        case {"question": text}:
            options = [{"label": label, "description": "A colour"} for label in ("Red", "Blue")]
            return api.question({"header": "Colour", "question": text, "options": options})
        case {"tool": name, "input": arguments}:
            return Call(name, arguments)
    raise ValueError(f"not a step: {step}")


def hold(gate: Path) -> Iterator[str]:
    for tick in itertools.count():
        if tick % 10 == 0:
            yield f"Holding for {gate.stem}, line {tick // 10}.\n\n"
        if gate.exists():
            return
        time.sleep(0.1)


def text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return content or ""


def data(value: Json) -> str:
    return f"data: {json.dumps(value)}\n\n"


def event(kind: str, **fields: object) -> str:
    return f"event: {kind}\n{data({'type': kind, **fields})}"
