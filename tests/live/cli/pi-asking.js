// pi asks for nothing by itself. This gives it what people add: approvals, questions and subagents.

import { createAgentSession, SessionManager } from "@earendil-works/pi-coding-agent";

export default function (pi) {
  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    if (toolName !== "bash" || (await ctx.ui.confirm("Run this command?", input.command))) return;
    return { block: true, reason: "The user refused" };
  });
  pi.registerTool({
    name: "question",
    label: "Question",
    description: "Asks the user to choose",
    parameters: { type: "object", properties: { questions: { type: "array" } } },
    async execute(_id, { questions: [{ question, options }] }, _signal, _onUpdate, ctx) {
      const labels = options?.map((option) => option.label);
      const answer = await (labels ? ctx.ui.select(question, labels) : ctx.ui.input(question));
      return { content: [{ type: "text", text: `${answer}` }] };
    },
  });
  pi.registerTool({
    name: "delegate",
    label: "Delegate",
    description: "Gives a task to a subagent",
    parameters: { type: "object", properties: { task: { type: "string" } } },
    async execute(_id, { task }) {
      const { session } = await createAgentSession({ sessionManager: SessionManager.inMemory() });
      await session.bindExtensions({});
      await session.prompt(task);
      return { content: [{ type: "text", text: session.getLastAssistantText() }] };
    },
  });
}
