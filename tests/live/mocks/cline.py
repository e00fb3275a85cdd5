"""Chat Completions, with Cline's tools."""

from openai import Chat
from script import Call, Json


class Cline(Chat):
    @staticmethod
    def sent(request: Json) -> bool:
        return any(tool["function"]["name"] == "run_commands" for tool in request.get("tools", []))

    def shell(self, command: str, escalate: bool) -> Call:
        return Call("run_commands", {"commands": [command]})

    def question(self, question: Json) -> Call:
        options = [option["label"] for option in question["options"]]
        return Call("ask_question", {"question": question["question"], "options": options})

    def usage(self) -> Json:
        return {**super().usage(), "cost": 0.25}
