// Runs for Gemini CLI a hook that was written for Claude Code. The arguments are the event and the command.
// names, defined above, holds Claude Code's name for each tool.
const [event, command] = process.argv.slice(2);
const input = JSON.parse(require("fs").readFileSync(0, "utf8"));
input.hook_event_name = event;
input.last_assistant_message = input.prompt_response;
const mcp = input.mcp_context;
input.tool_name = mcp ? `mcp__${mcp.server_name}__${mcp.tool_name}` : (names[input.tool_name] ?? input.tool_name);

const ran = require("child_process").spawnSync("sh", ["-c", command], {
  input: JSON.stringify(input), encoding: "utf8", maxBuffer: 64 << 20,
});

function translate() {
  // Gemini takes every status above 1 as a veto, and Claude Code only 2.
  if (ran.status === 2) return { decision: "deny", reason: ran.stderr.trim() || "blocked by a hook" };
  if (ran.status !== 0) return { systemMessage: `a ${event} hook failed: ${ran.stderr}` };
  const text = ran.stdout.trim();
  let output;
  try {
    output = text.startsWith("{") && JSON.parse(text);
  } catch {}
  if (!output) {
    const heard = text && ["SessionStart", "UserPromptSubmit"].includes(event);
    return heard ? { hookSpecificOutput: { additionalContext: text } } : {};
  }
  const own = output.hookSpecificOutput ?? {};
  if (["deny", "ask"].includes(own.permissionDecision)) { // there is nobody to ask
    Object.assign(output, { decision: "deny", reason: own.permissionDecisionReason ?? "blocked by a hook" });
  }
  own.tool_input = own.updatedInput;
  delete own.hookEventName;
  return output;
}

const output = translate();
// After a tool, Claude Code adds the reason to the result, where Gemini would put it in the result's place.
if (event === "PostToolUse" && ["deny", "block"].includes(output.decision)) {
  output.hookSpecificOutput = { additionalContext: [output.reason, output.hookSpecificOutput?.additionalContext].join("\n").trim() };
  delete output.decision;
}
process.stdout.write(JSON.stringify(output));
