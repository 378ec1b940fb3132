// Tools, calls and JSON as text for people, as in board/results/readable.py.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},:]|[^\s"[\]{},:]+/g;
const HAS_OBJECT = /^\s*(?:\[\s*)?\{\s*"/;
const LONGEST_LINE = 50;
const DEEPEST_INDENT = 20;

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** JSON with each short object or list on one line. It is not parsed and written again, which would change numbers and drop repeated keys. */
function laidOut(valid) {
  const levels = [[""]]; // the items so far of each object or list that is open
  const add = (text) => levels.at(-1).push(levels.at(-1).pop() + text);
  for (const token of valid.match(TOKEN)) {
    if (token === "{" || token === "[") levels.push([""]);
    else if (token === ",") levels.at(-1).push("");
    else if (token === "}" || token === "]") {
      const items = levels.pop();
      const margin = `\n${"  ".repeat(Math.min(levels.length - 1, DEEPEST_INDENT))}`;
      const isShort = [...items.join(", ").slice(0, 4 * LONGEST_LINE)].length <= LONGEST_LINE;
      add((token === "}" ? "{" : "[") + (isShort ? items.join(", ") : items.map((item) => `${margin}  ${item}`).join(",") + margin) + token);
    } else if (token[0] === '"') add(JSON.stringify(JSON.parse(token)));
    else add(token === ":" ? ": " : token);
  }
  return levels[0][0];
}

/** A JSON object, or a list of them, laid out for reading. Null for any other text. */
export const readableJson = (text) => (HAS_OBJECT.test(text) && isJson(text) ? laidOut(text) : null);

/** A call's arguments, laid out for reading. Null if they are not a valid JSON object. */
export function readableArguments(call) {
  const text = call.arguments.trim() || "{}";
  return text[0] === "{" && isJson(text) ? laidOut(text) : null;
}

export const toolNames = (tools) => tools.map((tool) => (tool.function ?? tool).name);

/** Each tool's name and description, and then the rest of its definition as JSON. */
export const toolsText = (tools) => tools.map((tool) => {
  const { name, description, ...rest } = tool.function ?? tool;
  const heading = [name, description].filter(Boolean).join(": ");
  return Object.keys(rest).length ? `${heading}\n${laidOut(JSON.stringify(rest))}` : heading;
}).join("\n\n");
