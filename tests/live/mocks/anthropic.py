"""The Anthropic Messages API, for Claude Code."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from uuid import uuid4

from script import Call, Entry, Json, Reply, event, text_of


@dataclass
class Messages:
    request: Json

    def history(self) -> Iterator[Entry]:
        for message in self.request.get("messages", []):
            role = "model" if message["role"] == "assistant" else message["role"]
            content = message["content"]
            for block in [{"text": content}] if isinstance(content, str) else content:
                if block.get("type") == "tool_result":
                    yield Entry("tool", text_of(block.get("content")))
                else:
                    yield Entry(role, block.get("text") or json.dumps(block.get("input")))

    def aside(self) -> str | None:
        if not self.request.get("tools"):
            return json.dumps({"title": "Mock title"})
        last = [text for role, text in self.history() if role == "user"][-1]
        if "<summary>" in last and "TEXT ONLY" in last:
            return "<summary>Mock summary.</summary>"
        return "run the tests" if last.startswith("[SUGGESTION MODE") else None

    def shell(self, command: str, escalate: bool) -> Call:
        return Call("Bash", {"command": command, "description": "Run the mock command"})

    def question(self, question: Json) -> Call:
        return Call("AskUserQuestion", {"questions": [{"multiSelect": False, **question}]})

    def whole(self, text: str) -> Json | None:
        if self.request.get("stream"):
            return None
        return self.message([{"type": "text", "text": text}], "end_turn")

    def stream(self, serial: int, reply: Reply) -> Iterator[str]:
        yield event("message_start", message=self.message([], None))
        if isinstance(reply, Call):
            block = {"type": "tool_use", "id": f"toolu_{serial}", "name": reply.name, "input": {}}
            yield event("content_block_start", index=0, content_block=block)
            delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
            yield event("content_block_delta", index=0, delta=delta)
        else:
            yield event("content_block_start", index=0, content_block={"type": "text", "text": ""})
            for text in reply:
                delta = {"type": "text_delta", "text": text}
                yield event("content_block_delta", index=0, delta=delta)
        yield event("content_block_stop", index=0)
        stop = "tool_use" if isinstance(reply, Call) else "end_turn"
        ending = {"stop_reason": stop, "stop_sequence": None}
        yield event("message_delta", delta=ending, usage={"output_tokens": 20})
        yield event("message_stop")

    def message(self, content: list[Json], stop: str | None) -> Json:
        return {
            "id": f"msg_{uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": self.request["model"],
            "content": content,
            "stop_reason": stop,
            "stop_sequence": None,
            "usage": {"input_tokens": 100, "output_tokens": 1},
        }
