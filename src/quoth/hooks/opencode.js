// Quoth's plugin for OpenCode, which has no command hooks. It passes each event on to `quoth hook`.
// `quoth connect opencode` wrote this file, and `quoth disconnect opencode` removes it.
import { execFile } from "node:child_process"
import { readdirSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { join, resolve } from "node:path"

const [PROGRAM, ...ARGS] = ["quoth", "hook"]
const TIMEOUT_MS = 15000

// Each release channel has a database of its own, and the running one has just written to its own.
function database() {
  const folder = join(process.env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode")
  if (process.env.OPENCODE_DB) return resolve(folder, process.env.OPENCODE_DB)
  const written = (name) => statSync(join(folder, name)).mtimeMs
  const names = readdirSync(folder).filter((name) => /^opencode.*\.db(-wal)?$/.test(name))
  return join(folder, names.sort((a, b) => written(b) - written(a))[0].replace(/-wal$/, ""))
}

// Resolves to the text that the hook adds for the model.
async function runHook(event) {
  const input = JSON.stringify({ ...event, host: "opencode", transcript_path: database() })
  const output = await new Promise((done) => {
    const hook = execFile(PROGRAM, ARGS, { timeout: TIMEOUT_MS, windowsHide: true }, (_, out) => done(out))
    hook.stdin?.on("error", () => {}).end(input)
  })
  return JSON.parse(output).hookSpecificOutput?.additionalContext ?? ""
}

export const Quoth = async ({ client, directory }) => {
  // By the id of each session that had a prompt in this process. Subagents have none.
  const briefings = new Map()
  // Hooks run one after another, and none may fail the turn.
  let last = Promise.resolve("")
  const hook = (name, session, fields) => {
    const event = { hook_event_name: name, session_id: session, cwd: directory, ...fields }
    return (last = last.then(() => runHook(event)).catch(() => ""))
  }
  // The person's own session, in which a subagent was started.
  const rootOf = async (id) => {
    const found = briefings.has(id) ? null : await client.session.get({ path: { id } }).catch(() => null)
    return found?.data?.parentID ? rootOf(found.data.parentID) : id
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if ((await rootOf(sessionID)) !== sessionID) return
      if (!briefings.has(sessionID)) briefings.set(sessionID, hook("SessionStart", sessionID))
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const text = await hook("UserPromptSubmit", sessionID, { prompt: typed.map((part) => part.text).join("\n") })
      // Parts are ordered by id.
      const id = `${parts.at(-1)?.id}q`
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text })
    },
    // Some models take only one system message, so the briefing joins the last.
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const briefing = await briefings.get(sessionID)
      if (briefing) system.push([system.pop(), briefing].filter(Boolean).join("\n\n"))
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (tool === "quoth_memory_exclude") args.conversation = await rootOf(sessionID)
    },
    event: async ({ event: { type, properties } }) => {
      const session = properties?.sessionID
      if (!briefings.has(session)) return
      if (type === "session.idle") hook("Stop", session)
      if (type === "session.compacted") {
        hook("PostCompact", session)
        briefings.set(session, hook("SessionStart", session, { source: "compact" }))
      }
    },
    dispose: async () => {
      for (const session of briefings.keys()) hook("SessionEnd", session)
      await last
    },
  }
}
