// Reports what Copilot CLI's hooks leave out, and fetches mail when belfry rings. It registers no hook and handles no
// request, since Copilot would then ask for leave at every start. Copilot starts it anew for each session.

import { joinSession } from "@github/copilot-sdk/extension";
import { listen, runHook } from "./common.js";

/** @typedef {import("@github/copilot-sdk").SessionEvent} SessionEvent */
/** @typedef {Record<string, unknown>} Fields */

const session = await joinSession({});

/** Each open request, and whose it is. @type {Map<string, Fields>} */
const requests = new Map();
/** Approvals come by a second channel, where one can be later than its answer. @type {Set<string>} */
const answered = new Set();
/** @type {ReturnType<typeof runHook>} */
let last = Promise.resolve({});
/** @type {{ reply?: string, isLast?: boolean, isAutopilot?: boolean, isRetrying?: boolean, failure?: Fields } | undefined} */
let turn;
/** Its `cost` counts premium requests, not dollars, so that is left out. @type {Fields} */
const usage = {};

/**
 * One hook at a time, so that belfry sees events in their order.
 * @param {string} event
 * @param {Fields | Promise<Fields>} fields
 */
function tell(event, fields = {}) {
  const about = { hook_event_name: event, session_id: session.sessionId, cwd: process.cwd(), ...usage };
  last = last.then(async () => runHook({ ...about, ...(await fields) }));
  return last;
}

async function fetchMail() {
  const { wake: prompt } = await tell("FileChanged");
  if (prompt) await session.send({ prompt }).catch(() => tell("MailRefused", { prompt }));
}

/** @param {string | undefined} reply */
async function ending(reply) {
  const list = await session.rpc.tasks.list().catch(() => undefined);
  const running = list?.tasks.filter(({ status }) => status === "running");
  const tasks = running?.map(({ type }) => ({ type: type === "agent" ? "subagent" : type }));
  return { last_assistant_message: reply, background_tasks: tasks };
}

function rest() {
  if (turn?.failure) tell("StopFailure", turn.failure);
  else if (turn) tell("Stop", ending(turn.reply));
  turn = undefined;
}

/** The first open request of the agent, or of a subagent. @param {unknown} agent */
function firstRequest(agent) {
  return [...requests.values()].find(({ agent_id }) => agent_id === agent);
}

/** @param {{ agentId?: string, data: { requestId: string } }} event @param {string} tool @param {Fields} input */
function ask({ agentId, data }, tool, input) {
  if (answered.delete(data.requestId)) return;
  const fields = { agent_id: agentId, tool_name: tool, tool_input: input };
  if (!firstRequest(agentId)) tell("PermissionRequest", fields);
  requests.set(data.requestId, fields);
}

/** @param {string} id */
function answer(id) {
  const request = requests.get(id);
  if (!request) return void answered.add(id);
  requests.delete(id);
  const next = firstRequest(request.agent_id);
  tell(next ? "PermissionRequest" : "PermissionAnswer", next ?? { agent_id: request.agent_id });
}

/**
 * What a dialog shows of a request, under the names that belfry knows.
 * @param {import("@github/copilot-sdk").PermissionRequestedData} asked
 */
function subject({ permissionRequest: request, promptRequest: dialog }) {
  // A tool that reaches outside the project asks for that path first.
  if (dialog?.kind === "path") return { file_path: dialog.paths[0] };
  if (request.kind === "shell") return { command: request.fullCommandText };
  if (request.kind === "write") return { file_path: request.fileName };
  if (request.kind === "read") return { file_path: request.path };
  if (request.kind === "url") return { url: request.url };
  return "toolName" in request ? { toolName: request.toolName } : {};
}

/**
 * Every page of a form shows its message, so only a form of one field is a question that belfry can count.
 * @param {import("@github/copilot-sdk").ElicitationRequestedData} asked
 */
function form({ message, requestedSchema }) {
  const hasPages = Object.keys(requestedSchema?.properties ?? {}).length > 1;
  return hasPages ? { question: message } : { questions: [{ question: message }] };
}

/** Events that a subagent has too. @param {SessionEvent} event */
function hearOfTools(event) {
  const agent_id = event.agentId;
  switch (event.type) {
    case "tool.execution_start":
      // belfry would take it for the answer.
      if (firstRequest(agent_id)) return;
      return tell("PreToolUse", { agent_id, tool_name: event.data.toolName, tool_input: event.data.arguments });
    case "permission.requested":
      if (event.data.resolvedByHook) return;
      return ask(event, event.data.permissionRequest.kind, subject(event.data));
    case "elicitation.requested":
      return ask(event, "ask_user", form(event.data));
    case "user_input.requested":
      return ask(event, "ask_user", { questions: [{ question: event.data.question }] });
    case "exit_plan_mode.requested":
      return ask(event, "ask_user", { questions: [{ question: "Plan Ready for Review" }] });
    case "permission.completed":
    case "elicitation.completed":
    case "user_input.completed":
    case "exit_plan_mode.completed":
      return answer(event.data.requestId);
    case "subagent.started":
      return agent_id && tell("SubagentStart", { agent_id });
    case "subagent.completed":
    case "subagent.failed":
      return agent_id && tell("SubagentStop", { agent_id });
  }
}

/** @param {SessionEvent} event */
function hearOfTurns({ type, data }) {
  if (type === "user.message") {
    // The hook for a queued prompt may have run before the end of the last turn was told.
    if (!turn && data.delivery !== "idle") tell("PreToolUse");
    turn = { isAutopilot: data.agentMode === "autopilot" };
  } else if (type === "assistant.turn_start") {
    if (!turn) tell("PreToolUse");
    turn = { ...turn, isLast: false, failure: undefined };
  } else if (type === "abort") {
    turn = undefined;
    requests.clear();
    tell("Interrupt");
  } else if (type === "session.compaction_start") {
    tell("PreCompact");
  } else if (type === "session.compaction_complete") {
    tell("PostCompact", { trigger: turn ? "auto" : "manual" });
  } else if (!turn) {
    return;
  } else if (type === "model.call_failure") {
    turn.isRetrying = true;
    tell("PostModelRequest", { status: "failed", error: data.errorMessage });
  } else if (type === "assistant.message_start" || type === "assistant.message") {
    if (turn.isRetrying) tell("PostModelRequest", { status: "completed" });
    turn.isRetrying = false;
    if (type === "assistant.message_start") return;
    turn.reply = data.content || turn.reply;
    turn.isLast = !data.toolRequests?.length;
  } else if (type === "session.error") {
    turn.failure = { error: `${data.errorType} ${data.statusCode ?? ""}`, last_assistant_message: data.message };
  } else if (type === "assistant.turn_end") {
    // It does not go idle before a queued prompt, and each prompt's reply must be routed.
    if (turn.isLast && !turn.isAutopilot) rest();
  } else if (type === "assistant.idle" || type === "session.idle") {
    rest();
  }
}

/** @param {SessionEvent} event */
function hearOfUsage({ type, data }) {
  if (type === "session.usage_info") {
    usage.context_used = data.currentTokens;
    usage.context_limit = data.tokenLimit;
  } else if (type === "session.compaction_complete") {
    usage.context_used = data.postCompactionTokens ?? usage.context_used;
  } else if (type === "assistant.message") {
    usage.model = data.model ?? usage.model;
  }
}

/** Only the session's log tells of an approval's dialog. If it cannot be read, the screen is left. */
async function followApprovals() {
  let { cursor } = await session.rpc.eventLog.tail();
  for (;;) {
    const batch = await session.rpc.eventLog.read({ cursor, waitMs: 30_000, types: ["permission.requested"] });
    cursor = batch.cursor;
    batch.events.forEach(hearOfTools);
  }
}

const started = tell("SessionStart");
session.on((event) => {
  if (event.type !== "permission.requested") hearOfTools(event);
  if (event.agentId) return;
  hearOfUsage(event);
  hearOfTurns(event);
});
followApprovals().catch(() => {});
const { watch: bell } = await started;
if (bell) listen(bell, fetchMail);

// A prompt on the command line, or a reload, puts it in the middle of a turn.
const now = await session.rpc.metadata.isProcessing().catch(() => undefined);
if (now?.processing && !firstRequest(undefined)) {
  turn ??= {};
  tell("PreToolUse");
}
