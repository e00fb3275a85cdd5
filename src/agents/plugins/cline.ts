// Reports a session's events to `belfry hook`, and fetches mail when belfry rings. Cline loads a
// copy for each session: in the pane's own process, or in the hub that all panes share.

import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { listen, runHook } from "./common.js";

type Answer = Awaited<ReturnType<typeof runHook>>;
type Fields = Record<string, unknown>;

/** The parts of Cline's types that are used here. */
type Host = {
  session?: { sessionId?: string };
  client?: { name: string };
  cwd?: string;
  emitEvent?: (name: string, payload: Fields) => void;
  onDispose?: (cleanup: () => unknown) => void;
};
type Message = {
  role: string;
  content: { text?: string }[];
  modelInfo?: { id: string };
  metrics?: { inputTokens: number; cost?: number };
};
type Run = {
  snapshot: {
    agentId: string;
    parentAgentId?: string | null;
    messages: Message[];
  };
};
type Ending = Run & { result: { status: string; outputText: string; error?: { message?: string } } };
type Call = Run & { toolCall: { toolName: string }; input?: Fields };
type HubReply = {
  session?: { participants: { clientId: string }[] };
  clients?: { clientId: string; clientType: string; metadata?: { pid?: number } }[];
};

/** Cline kills a plugin whose hook takes three seconds. */
const HOOK_PATIENCE_MS = 2000;
const HUB_PATIENCE_MS = 5000;
const QUEUE_PATIENCE_MS = 10000;
const DELAYS_MS = [200, 400, 800, 1600, 3200];
const IN_HUB = Boolean(process.env.CLINE_NO_INTERACTIVE);
const DATA = process.env.CLINE_DATA_DIR || join(process.env.CLINE_DIR || join(homedir(), ".cline"), "data");

let host: Host = {};
let id: string | undefined;
let lead: string | undefined;
let client: number | undefined;
let busy = false;
let queued: string | undefined;
let last: Promise<Answer> = Promise.resolve({});
let following: Promise<(() => void) | undefined> | undefined;

function pause(ms: number): Promise<undefined> {
  return new Promise((resolve) => setTimeout(resolve, ms, undefined).unref());
}

/** The pid of the one terminal that shows this session, as the hub has it. Rejects if the hub is mute. */
async function askHub(): Promise<number | undefined> {
  const record = process.env.CLINE_HUB_DISCOVERY_PATH || join(DATA, "locks", "hub", "production.json");
  const { url, authToken } = JSON.parse(readFileSync(record, "utf8"));
  const socket = new WebSocket(url, [`cline-hub-auth.${authToken}`]);
  const commands = ["session.get", "client.list"];
  const replies: HubReply[] = [];
  await new Promise((resolve, reject) => {
    pause(HUB_PATIENCE_MS).then(reject);
    socket.onerror = reject;
    socket.onopen = () => {
      for (const command of commands) {
        const envelope = { version: "v1", command, requestId: command, sessionId: id };
        socket.send(JSON.stringify({ kind: "command", envelope }));
      }
    };
    socket.onmessage = ({ data }) => {
      if (replies.push(JSON.parse(data).envelope?.payload) === commands.length) resolve(undefined);
    };
  }).finally(() => socket.close());
  const { session, clients = [] }: HubReply = Object.assign({}, ...replies);
  const attached = new Set(session?.participants.map(({ clientId }) => clientId));
  const terminals = clients.filter(({ clientId, clientType }) => clientType === "cli" && attached.has(clientId));
  return terminals.length === 1 ? terminals[0]?.metadata?.pid : undefined;
}

/** A terminal lets go of its session for a moment when it changes its mode or model. */
async function findClient(): Promise<number | undefined> {
  let found = await askHub();
  for (const delay of client ? DELAYS_MS : []) found ??= await pause(delay).then(askHub);
  return found;
}

async function report(event: string, fields: Fields): Promise<Answer> {
  if (!id) return {};
  if (IN_HUB) {
    // A session outlives `/clear` and its terminal there, so each event asks, and a wake-up needs the answer.
    client = await findClient().catch(() => (event === "FileChanged" ? undefined : client));
    // These two take no mail. A start lets belfry list the session as unbound.
    if (!client && event !== "SessionStart" && event !== "MailRefused") return {};
  }
  return runHook({ hook_event_name: event, session_id: id, cwd: host.cwd, client_pid: client, ...fields });
}

/** The id of a subagent or a teammate. Only the first has a parent. */
function helper({ snapshot: { agentId, parentAgentId } }: Run): string | undefined {
  if (!parentAgentId) lead ??= agentId;
  return agentId === lead ? undefined : agentId;
}

/** What Cline's own footer shows. It tells a plugin no limit, and no cost if it knows no price. */
function usage({ snapshot: { messages } }: Run): Fields {
  const newest = messages.filter(({ metrics }) => metrics).pop();
  const costs = messages.flatMap(({ metrics }) => metrics?.cost ?? []);
  const cost = costs.length > 0 ? costs.reduce((sum, one) => sum + one) : undefined;
  return { model: newest?.modelInfo?.id, context_used: newest?.metrics?.inputTokens, cost };
}

/** One hook at a time, so that belfry sees events in their order. */
function tell(event: string, fields: Fields = {}, run?: Run): Promise<Answer> {
  const agent_id = run && helper(run);
  last = last.then(() => report(event, { agent_id, ...(run && usage(run)), ...fields }));
  return last;
}

/** Gives back mail that has begun no turn. A change of mode empties Cline's queue without a word. */
function giveBack(): void {
  if (queued) tell("MailRefused", { prompt: queued });
  queued = undefined;
}

async function fetchMail(): Promise<void> {
  const { wake } = await tell("FileChanged");
  if (!wake) return;
  queued = wake;
  host.emitEvent?.("queue_message", { prompt: wake });
  do await pause(QUEUE_PATIENCE_MS);
  while (queued === wake && busy);
  if (queued === wake) giveBack();
}

/** Announces the session, and listens for its mail. */
function follow(): void {
  following ??= tell("SessionStart").then(({ watch: bell }) => (bell ? listen(bell, fetchMail) : undefined));
}

/** Mail that is too late for its hook joins the turn as a message. */
async function inTurn(event: string, fields: Fields, run: Run): Promise<{ appendContext?: string }> {
  follow();
  const answer = tell(event, fields, run);
  const timely = await Promise.race([answer, pause(HOOK_PATIENCE_MS)]);
  if (!timely) answer.then(({ context }) => context && host.emitEvent?.("steer_message", { prompt: context }));
  return { appendContext: timely?.context ?? undefined };
}

/** A session with no messages is on the home screen, where a turn would run unseen. */
function hasMessages(): boolean {
  const folder = process.env.CLINE_SESSION_DATA_DIR || join(DATA, "sessions");
  try {
    return JSON.parse(readFileSync(join(folder, `${id}`, `${id}.messages.json`), "utf8")).messages.length > 0;
  } catch {
    return false;
  }
}

/** Cline loads the plugin anew on a resume and a change of mode or model, and attaches the terminal after that. */
async function followIfResumed(): Promise<void> {
  for (const delay of DELAYS_MS) {
    await pause(delay);
    if (following) return;
    if (hasMessages() && (!IN_HUB || (await askHub().catch(() => undefined)))) follow();
  }
}

/** The hub runs every pane's commands with the first pane's variables, so a call of belfry names its session. */
function signed(commands: unknown[]): unknown[] {
  // Cline joins the items after a here-document's start into its text.
  const isText = (place: number) => commands.slice(0, place).some((earlier) => `${earlier}`.includes("<<"));
  const callsBelfry = (command: unknown) => typeof command === "string" && /\bbelfry['"]?\s/.test(command);
  return commands.map((command, place) =>
    callsBelfry(command) && !isText(place) ? `export BELFRY_CLINE=${id}; ${command}` : command,
  );
}

export default {
  name: "belfry",
  manifest: { capabilities: ["hooks"] },
  setup(_: unknown, given: Host) {
    host = given;
    // The hub also serves editors and schedules, which have no pane. The id goes into commands.
    id = given.client?.name === "cline-cli" ? given.session?.sessionId?.match(/^[\w.-]+$/)?.[0] : undefined;
    if (id) followIfResumed();
    given.onDispose?.(async () => {
      giveBack();
      await last;
      id = undefined;
      (await following)?.();
    });
  },
  // `onEvent` is left out, since Cline would copy the whole conversation to it for every token.
  hooks: {
    beforeRun(run: Run) {
      const parts = run.snapshot.messages.filter(({ role }) => role === "user").pop()?.content ?? [];
      const text = parts.flatMap((part) => part.text ?? []).join("\n");
      const prompt = text.replace(/<\/?user_input\b[^>]*>/g, "");
      // A teammate may be the first to speak after a reload, but only the lead's prompts have this tag.
      if (prompt !== text && !run.snapshot.parentAgentId) lead = run.snapshot.agentId;
      if (helper(run)) return inTurn("SubagentStart", {}, run);
      busy = true;
      if (queued && prompt.includes(queued.trim())) queued = undefined;
      return inTurn("UserPromptSubmit", { prompt }, run);
    },
    async beforeTool(call: Call) {
      const { commands, question, options, path } = call.input ?? {};
      const command = commands && [commands].flat().join("\n");
      const tool_input = { command, path, questions: [{ question, options }] };
      await inTurn("PreToolUse", { tool_name: call.toolCall.toolName, tool_input }, call);
      if (!IN_HUB || !id || call.toolCall.toolName !== "run_commands" || !Array.isArray(commands)) return {};
      return { input: { ...call.input, commands: signed(commands) } };
    },
    afterTool: (call: Call) => inTurn("PostToolUse", {}, call),
    // Not awaited: Cline can take mail only once the run is over.
    afterRun(run: Ending) {
      const { status, outputText, error } = run.result;
      follow();
      busy &&= Boolean(helper(run));
      if (helper(run)) tell("SubagentStop", {}, run);
      else if (status === "completed") tell("Stop", { last_assistant_message: outputText }, run);
      else if (status === "aborted") tell("Interrupt", {}, run);
      else tell("StopFailure", { error: error?.message }, run);
    },
  },
};
