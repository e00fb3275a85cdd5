"""The Gemini API, for Gemini CLI."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from script import Call, Entry, Json, Reply, data


@dataclass
class Gemini:
    request: Json
    streaming: bool

    def history(self) -> Iterator[Entry]:
        for content in self.request.get("contents", []):
            for part in content.get("parts", []):
                if "functionResponse" in part:
                    yield Entry("tool", json.dumps(part["functionResponse"].get("response")))
                else:
                    text = part.get("text") or json.dumps(part.get("functionCall"))
                    yield Entry(content.get("role", "user"), text)

    def aside(self) -> str | None:
        return None if self.streaming and self.request.get("tools") else "{}"

    def shell(self, command: str, escalate: bool) -> Call:
        arguments = {"command": command, "description": "Run the mock command"}
        return Call("run_shell_command", arguments)

    def question(self, question: Json) -> Call:
        return Call("ask_user", {"questions": [{"type": "choice", **question}]})

    def whole(self, text: str) -> Json | None:
        return None if self.streaming else response({"text": text}, finishReason="STOP")

    def stream(self, serial: int, reply: Reply) -> Iterator[str]:
        if isinstance(reply, Call):
            call = {"functionCall": {"name": reply.name, "args": reply.arguments}}
            yield data(response(call, finishReason="STOP"))
        else:
            yield from (data(response({"text": text})) for text in reply)
            yield data(response({"text": ""}, finishReason="STOP"))


def response(part: Json, **more: str) -> Json:
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    candidate = {"content": {"role": "model", "parts": [part]}, **more}
    return {"candidates": [candidate], "usageMetadata": usage}
