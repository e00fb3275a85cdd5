// Reports each session's events to `belfry hook`, and fetches mail when belfry rings.

import type { Hooks, Plugin } from "@opencode-ai/plugin";
import { listen, runHook } from "./common.js";

type Answer = Awaited<ReturnType<typeof runHook>>;
type Fields = Record<string, unknown>;

/** Of a session or a message. */
type Info = {
  id: string;
  parentID?: string;
  role?: string;
  providerID?: string;
  modelID?: string;
  tokens?: { input: number; output: number; reasoning: number; cache: { read: number; write: number } };
};

/** The parts of opencode's bus events that are used here. */
type BusEvent = {
  type: string;
  properties: {
    id?: string;
    sessionID?: string;
    requestID?: string;
    reply?: string;
    permission?: string;
    patterns?: string[];
    metadata?: { command?: string; filepath?: string };
    questions?: unknown;
    info?: Info;
    part?: { type: string; text?: string; messageID: string; synthetic?: boolean };
    status?: { type: string; message?: string };
    error?: { name: string; data?: { message?: string; statusCode?: number } };
  };
};

type Session = {
  /** Set for a subagent. */
  parent?: string;
  /** Build or plan. Mail must keep it, or a session that is planning would start to build. */
  agent?: string;
  started?: boolean;
  busy?: boolean;
  retrying?: boolean;
  assistantMessage?: string;
  reply?: string;
  usage?: Fields;
  /** How the turn is ending, if not properly. */
  ending?: [string, Fields];
  requests: Map<string, Fields>;
};

export const Belfry: Plugin = async ({ client, directory }) => {
  const sessions = new Map<string, Session>();
  /** How many tokens fit in each model that has been called, or 0 if opencode does not know. */
  const limits = new Map<string, number>();
  let current: { id: string; stop?: () => void } | undefined;
  let last: Promise<Answer> = Promise.resolve({});

  function session(id: string): Session {
    const found = sessions.get(id) ?? { requests: new Map() };
    sessions.set(id, found);
    return found;
  }

  function topmost(id: string): string {
    const { parent } = session(id);
    return parent ? topmost(parent) : id;
  }

  /** One hook at a time, so that belfry sees events in their order. */
  function tell(id: string, event: string, fields: Fields | Promise<Fields> = {}): Promise<Answer> {
    const { parent, usage } = session(id);
    const about = { session_id: topmost(id), agent_id: parent && id };
    const payload = { hook_event_name: event, cwd: directory, ...about, ...usage };
    last = last.then(async () => runHook({ ...payload, ...(await fields) }));
    return last;
  }

  async function fetchMail(id: string): Promise<void> {
    const { wake } = await tell(id, "FileChanged");
    if (!wake) return;
    const body = { agent: session(id).agent, parts: [{ type: "text" as const, text: wake }] };
    const sent = await client.session.promptAsync({ path: { id }, body }).catch(() => undefined);
    if (!sent || sent.error) await tell(id, "MailRefused", { prompt: wake });
  }

  /** Makes a session the one that mail goes to. */
  async function follow(id: string): Promise<void> {
    if (current?.id === id) return;
    current?.stop?.();
    const following: typeof current = { id };
    current = following;
    const { watch: bell } = await tell(id, "SessionStart", { source: session(id).started ? "resume" : "startup" });
    session(id).started = true;
    if (bell && current === following) following.stop = listen(bell, () => fetchMail(id));
  }

  function ask(id: string, request: string, fields: Fields): void {
    const { requests } = session(id);
    if (requests.set(request, fields).size === 1) tell(id, "PermissionRequest", fields);
  }

  function answer(id: string, request: string, refused: boolean): void {
    const own = session(id);
    own.requests.delete(request);
    own.ending = refused ? ["Interrupt", {}] : undefined;
    const [next] = own.requests.values();
    tell(id, next ? "PermissionRequest" : "PermissionAnswer", next);
  }

  /** No event tells what the last request of a turn added. A model with no price costs 0. */
  async function withCost(id: string, fields: Fields): Promise<Fields> {
    const found = await client.session.get({ path: { id } }).catch(() => undefined);
    return { ...fields, cost: (found?.data as { cost?: number } | undefined)?.cost || undefined };
  }

  function rest(id: string): void {
    const own = session(id);
    // opencode says "idle" twice after an error.
    if (!own.busy) return;
    // Escape between two attempts raises no error.
    if (own.retrying) own.ending ??= ["Interrupt", {}];
    const [event, fields] = own.ending ?? ["Stop", { last_assistant_message: own.reply }];
    Object.assign(own, { busy: false, retrying: false, ending: undefined, reply: undefined });
    own.requests.clear();
    tell(id, own.parent ? "SubagentStop" : event, withCost(id, fields));
  }

  /** As opencode's own footer counts it. */
  function usageOf({ providerID, modelID, tokens }: Info): Fields | undefined {
    if (!tokens?.output) return undefined;
    const used = tokens.input + tokens.output + tokens.reasoning + tokens.cache.read + tokens.cache.write;
    return { model: modelID, context_used: used, context_limit: limits.get(`${providerID}/${modelID}`) };
  }

  function hear({ type, properties: event }: BusEvent): void {
    const id = event.sessionID ?? event.info?.id;
    if (!id) return;
    const own = session(id);
    if (type === "session.created" || type === "session.updated") {
      own.parent = event.info?.parentID;
    } else if (type === "session.status" && event.status?.type === "retry") {
      own.retrying = true;
      tell(id, "PostModelRequest", { status: "failed", error: event.status.message });
    } else if (type === "session.status" && event.status?.type === "busy") {
      own.busy = true;
    } else if (type === "session.status" || type === "session.idle") {
      rest(id);
    } else if (type === "session.error" && event.error) {
      const { name, data } = event.error;
      const failure = { error: `${name} ${data?.statusCode ?? ""}`, last_assistant_message: data?.message };
      const ending: [string, Fields] = name === "MessageAbortedError" ? ["Interrupt", {}] : ["StopFailure", failure];
      if (own.busy) own.ending = ending;
      else if (!own.parent) tell(id, ...ending);
    } else if (type === "message.updated" && event.info?.role === "assistant") {
      own.assistantMessage = event.info.id;
      own.usage = usageOf(event.info) ?? own.usage;
    } else if (type === "message.part.updated" && event.part?.messageID === own.assistantMessage) {
      // Kilo shows its own progress as a part of the reply.
      if (event.part?.synthetic) return;
      if (event.part?.type === "text" && event.part.text)
        Object.assign(own, { reply: event.part.text, ending: undefined });
      if (own.retrying) tell(id, "PostModelRequest", { status: "completed" });
      own.retrying = false;
    } else if (type === "permission.asked" && event.id) {
      // The patterns are only the pieces of a command, and its dialog shows the whole.
      const { command = event.patterns?.join(" "), filepath } = event.metadata ?? {};
      const file = event.permission === "edit" && filepath ? { filePath: filepath } : {};
      ask(id, event.id, { tool_name: event.permission, tool_input: { command, ...file } });
    } else if (type === "question.asked" && event.id) {
      ask(id, event.id, { tool_name: "question", tool_input: { questions: event.questions } });
    } else if (/^(permission|question)\.(replied|rejected)$/.test(type) && event.requestID) {
      answer(id, event.requestID, event.reply === "reject" || type === "question.rejected");
    }
  }

  /** No event tells of a session that is resumed until its next prompt. */
  async function followResumed(id: string): Promise<void> {
    const found = await client.session.messages({ path: { id }, query: { limit: 1 } }).catch(() => undefined);
    const newest = found?.data?.at(-1)?.info as { agent?: string } | undefined;
    if (!newest || current) return;
    Object.assign(session(id), { agent: newest.agent, started: true });
    await follow(id);
  }
  // `belfry restore` names it. A command that starts another opencode must not pass that on.
  const resumed = process.env.BELFRY_CONVERSATION;
  delete process.env.BELFRY_CONVERSATION;
  // Not awaited: opencode answers nothing until its plugins have loaded.
  if (resumed) followResumed(resumed);

  const hooks: Hooks = {
    event: async ({ event }) => hear(event as BusEvent),
    "chat.message": async ({ sessionID: id, agent }, output) => {
      const own = Object.assign(session(id), { agent: agent ?? output?.message?.agent, busy: true });
      if (!own.parent) await follow(id);
      const texts = (output?.parts ?? []).flatMap((part) => (part.type === "text" ? [part] : []));
      const { context } = await tell(id, "UserPromptSubmit", { prompt: texts.map((part) => part.text).join("\n") });
      const [first] = texts;
      if (context && first) output.parts.push({ ...first, id: `${first.id}0`, text: context, synthetic: true });
    },
    "chat.params": async ({ model }) => void limits.set(`${model.providerID}/${model.id}`, model.limit?.context),
    "tool.execute.before": async ({ sessionID, tool }, output) => {
      tell(sessionID, "PreToolUse", { tool_name: tool, tool_input: output?.args });
    },
    "tool.execute.after": async ({ sessionID }, output) => {
      const { context } = await tell(sessionID, "PostToolUse");
      if (!context) return;
      // The result of an MCP tool comes raw, and its text is built from `content` afterwards.
      if ("content" in output && Array.isArray(output.content)) output.content.push({ type: "text", text: context });
      else output.output += `\n\n${context}`;
    },
    dispose: async () => {
      current?.stop?.();
      if (current) await tell(current.id, "SessionEnd");
    },
  };
  return hooks;
};
