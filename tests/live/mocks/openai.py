"""OpenAI's two APIs: Responses, for Codex, and Chat Completions, for the rest."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from script import Call, Entry, Json, Reply, data, event, text_of

# What the CLIs that speak Chat Completions call these tools. A request says which it has.
SHELL_TOOLS = ("bash", "run_shell_command")
QUESTION_TOOLS = ("question", "ask_user_question")


@dataclass
class Responses:
    request: Json

    def history(self) -> Iterator[Entry]:
        for item in self.request.get("input", []):
            kind = item.get("type", "message")
            if kind == "message":
                role = "model" if item["role"] == "assistant" else item["role"]
                yield Entry(role, text_of(item["content"]))
            elif kind.endswith("_output"):
                yield Entry("tool", text_of(item.get("output")))
            elif kind.endswith("_call"):
                yield Entry("model", item.get("arguments", ""))

    def aside(self) -> str | None:
        wants_json = (self.request.get("text") or {}).get("format")
        return json.dumps({"title": "Mock title"}) if wants_json else None

    def shell(self, command: str, escalate: bool) -> Call:
        leave = {"sandbox_permissions": "require_escalated", "justification": "The mock asks"}
        return Call("exec_command", {"cmd": command, **(leave if escalate else {})})

    def question(self, question: Json) -> Call:
        return Call("message_user/request_user_input", {"questions": [{"id": "one", **question}]})

    def whole(self, text: str) -> Json | None:
        return None

    def stream(self, serial: int, reply: Reply) -> Iterator[str]:
        yield event("response.created", response={"id": f"resp_{serial}"})
        item: Json
        if isinstance(reply, Call):
            namespace, _, name = reply.name.rpartition("/")
            item = {
                "type": "function_call",
                "id": f"fc_{serial}",
                "call_id": f"call_{serial}",
                "namespace": namespace or None,
                "name": name,
                "arguments": json.dumps(reply.arguments),
            }
        else:
            item = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "content": []}
            yield event("response.output_item.added", item=item)
            said = ""
            for text in reply:
                said += text
                yield event("response.output_text.delta", item_id=item["id"], delta=text)
            item["content"] = [{"type": "output_text", "text": said}]
        yield event("response.output_item.done", item=item)
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        yield event("response.completed", response={"id": f"resp_{serial}", "usage": usage})


@dataclass
class Chat:
    request: Json

    def history(self) -> Iterator[Entry]:
        for message in self.request.get("messages", []):
            role = "model" if message["role"] == "assistant" else message["role"]
            yield Entry(role, text_of(message.get("content")))

    def aside(self) -> str | None:
        return None if self.request.get("tools") else "Mock title"

    def offered(self, names: tuple[str, ...]) -> str:
        tools = [tool["function"]["name"] for tool in self.request["tools"]]
        return next((name for name in names if name in tools), names[0])

    def shell(self, command: str, escalate: bool) -> Call:
        arguments = {"command": command, "description": "Run the mock command"}
        return Call(self.offered(SHELL_TOOLS), arguments)

    def question(self, question: Json) -> Call:
        if any(tool["function"]["name"] == "ask_user" for tool in self.request["tools"]):
            field = {"type": "string", "enum": [option["label"] for option in question["options"]]}
            form = {"properties": {question["header"]: field}}
            return Call("ask_user", {"message": question["question"], "requestedSchema": form})
        return Call(self.offered(QUESTION_TOOLS), {"questions": [question]})

    def whole(self, text: str) -> Json | None:
        return None

    def stream(self, serial: int, reply: Reply) -> Iterator[str]:
        def chunk(delta: Json, finish: str | None = None, **more: object) -> str:
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            head = {"id": f"chat_{serial}", "object": "chat.completion.chunk", "created": 0}
            return data({**head, "model": "mock", "choices": [choice], **more})

        if isinstance(reply, Call):
            function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
            call = {"index": 0, "id": f"call_{serial}", "type": "function", "function": function}
            yield chunk({"role": "assistant", "tool_calls": [call]})
        else:
            yield from (chunk({"role": "assistant", "content": text}) for text in reply)
        yield chunk({}, "tool_calls" if isinstance(reply, Call) else "stop", usage=self.usage())
        yield "data: [DONE]\n\n"

    def usage(self) -> Json:
        return {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
