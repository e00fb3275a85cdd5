// Reports a session's events to `belfry hook`, and fetches mail when belfry rings.

import type { ExtensionAPI, ExtensionContext, MessageEndEvent } from "@earendil-works/pi-coding-agent";
import { listen, runHook } from "./common.js";

type Answer = Awaited<ReturnType<typeof runHook>>;
type Fields = Record<string, unknown>;
type Reply = Extract<MessageEndEvent["message"], { role: "assistant" }>;

/** These never ask by themselves, so a dialog that opens for one is another extension's approval. */
const BUILT_IN_TOOLS = /^(bash|powershell|read|edit|write|grep|find|ls)$/;
/** pi tells no extension of a retry. A run that has failed, and not settled by this time, awaits one. */
const SETTLING_MS = 500;

/** Extensions can run subagents in pi's own process. The first session is the one in the pane. */
const shared = globalThis as { belfryIsFollowing?: boolean };

function textOf(content: string | { type: string; text?: string }[]): string {
  return typeof content === "string" ? content : content.flatMap((part) => part.text ?? []).join("\n");
}

/** As pi's own footer counts it. A model with no price costs 0, and a compaction leaves the tokens unknown. */
function usageOf(ctx: ExtensionContext): Fields {
  const context = ctx.getContextUsage();
  let cost = 0;
  for (const entry of ctx.sessionManager.getEntries()) {
    const spender = entry.type === "message" ? entry.message : entry;
    if ("usage" in spender) cost += spender.usage?.cost?.total ?? 0;
  }
  const tokens = { context_used: context?.tokens ?? 0, context_limit: context?.contextWindow };
  return { model: ctx.model?.id, ...tokens, cost: cost || undefined };
}

export default function belfry(pi: ExtensionAPI): void {
  let session: { id: string; cwd: string; stop?: () => void } | undefined;
  let last: Promise<Answer> = Promise.resolve({});
  /** The tool calls under way, oldest first. */
  const calls = new Map<string, { tool_name: string; tool_input: Fields }>();
  let reply: Reply | undefined;
  /** The prompt that begins a run has been reported, and has yet to come as a message. */
  let isAnnounced = false;
  let isAsking = false;
  let settling: ReturnType<typeof setTimeout> | undefined;
  let retry: "awaited" | "begun" | undefined;

  /** One hook at a time, so that belfry sees events in their order. */
  function tell(event: string, fields: Fields = {}, about = session): Promise<Answer> {
    if (!about) return Promise.resolve({});
    last = last.then(() => runHook({ hook_event_name: event, session_id: about.id, cwd: about.cwd, ...fields }));
    return last;
  }

  async function fetchMail(ctx: ExtensionContext): Promise<void> {
    const about = session;
    const { wake } = await tell("FileChanged");
    if (!wake) return;
    // Escape would move a message from pi's queue into the person's draft.
    if (session === about && ctx.isIdle()) pi.sendUserMessage(wake, { deliverAs: "followUp" });
    else await tell("MailRefused", { prompt: wake }, about);
  }

  function endTurn(isInterrupted: boolean, usage?: Fields): void {
    if (isInterrupted || reply?.stopReason === "aborted") tell("Interrupt", usage);
    else if (reply?.stopReason === "error") tell("StopFailure", { error: reply.errorMessage, ...usage });
    else tell("Stop", { last_assistant_message: reply && textOf(reply.content), ...usage });
    reply = undefined;
  }

  function endRetry(): void {
    clearTimeout(settling);
    if (retry) tell("PostModelRequest", { status: "completed" });
    retry = undefined;
  }

  pi.on("session_start", ({ reason }, ctx) => {
    if (shared.belfryIsFollowing) return;
    shared.belfryIsFollowing = true;
    const own: typeof session = { id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd };
    session = own;
    tell("SessionStart", { source: reason, ...usageOf(ctx) }).then(({ watch }) => {
      if (watch && session === own) own.stop = listen(watch, () => fetchMail(ctx));
    });
  });

  pi.on("session_shutdown", async ({ reason }) => {
    const about = session;
    if (!about) return;
    about.stop?.();
    session = undefined;
    shared.belfryIsFollowing = false;
    await (reason === "reload" ? last : tell("SessionEnd", {}, about));
  });

  pi.on("before_agent_start", async (event) => {
    isAnnounced = "prompt" in event;
    const { context } = await tell("UserPromptSubmit", { prompt: "prompt" in event ? event.prompt : "" });
    return context ? { message: { customType: "belfry", content: context, display: false } } : undefined;
  });

  pi.on("message_end", async ({ message }) => {
    if (message.role === "assistant") reply = message;
    if (message.role !== "user") return undefined;
    if (isAnnounced) {
      isAnnounced = false;
      return undefined;
    }
    // A prompt from the queue joins the run, which may already have a reply with mail in it.
    if (reply?.stopReason === "stop") endTurn(false);
    const { content } = message;
    const { context: text } = await tell("UserPromptSubmit", { prompt: textOf(content) });
    const parts = typeof content === "string" ? [{ type: "text" as const, text: content }] : content;
    return text ? { message: { ...message, content: [...parts, { type: "text", text }] } } : undefined;
  });

  // Unlike `tool_call`, this comes before any other extension can ask about the call.
  pi.on("tool_execution_start", ({ toolCallId, toolName, args }, ctx) => {
    const file = /^(read|edit|write)$/.test(toolName) ? args?.path : undefined;
    const call = { tool_name: toolName, tool_input: { ...args, file_path: file } };
    calls.set(toolCallId, call);
    tell("PreToolUse", { ...call, ...usageOf(ctx) });
  });

  pi.on("tool_execution_end", ({ toolCallId }) => void calls.delete(toolCallId));

  pi.on("tool_result", async ({ parentToolCallId, content, structuredContent }) => {
    // The model never sees the result of a call that another tool made.
    if (parentToolCallId) return undefined;
    const { context: text } = await tell("PostToolUse");
    return text ? { content: [...content, { type: "text", text }], structuredContent } : undefined;
  });

  pi.on("ui_prompt_start", ({ kind, title }, ctx) => {
    const call = [...calls.values()].at(-1);
    // A menu, or a dialog outside a turn, is left to the screen.
    isAsking = !ctx.isIdle() && (kind !== "custom" || call !== undefined);
    if (!isAsking) return;
    const isApproval = kind === "confirm" || BUILT_IN_TOOLS.test(call?.tool_name ?? "");
    const questions = [{ question: title ?? call?.tool_input.question }];
    const question = { tool_name: "question", tool_input: { questions } };
    tell("PermissionRequest", isApproval ? (call ?? { tool_name: title }) : question);
  });

  pi.on("ui_prompt_end", () => {
    if (isAsking) tell("PermissionAnswer");
    isAsking = false;
  });

  pi.on("agent_end", () => {
    if (reply?.stopReason !== "error") return;
    const error = reply.errorMessage;
    settling = setTimeout(() => {
      retry = "awaited";
      tell("PostModelRequest", { status: "failed", error });
    }, SETTLING_MS).unref();
  });

  pi.on("agent_start", () => {
    clearTimeout(settling);
    retry &&= "begun";
  });

  pi.on("message_update", endRetry);
  pi.on("agent_before_settle", () => clearTimeout(settling));

  pi.on("agent_settled", ({ aborted }, ctx) => {
    // Escape between two attempts settles as an error.
    endTurn(aborted || retry === "awaited", usageOf(ctx));
    endRetry();
    calls.clear();
  });

  pi.on("session_before_compact", () => {
    endRetry();
    tell("PreCompact");
  });
  pi.on("session_compact", ({ reason }, ctx) => void tell("PostCompact", { trigger: reason, ...usageOf(ctx) }));
  pi.on("session_compact_failed", ({ reason }) => void tell("PostCompact", { trigger: reason }));
}
