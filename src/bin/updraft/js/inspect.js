// How the shell shows a value at the prompt, and what nothing has caught.
(/** @param {Host} host */ (host) => {
  "use strict";

  const MOST_DEPTH = 2;
  const MOST_ENTRIES = 100;

  /** @type {(value: any, depth: number) => string} */
  function inspect(value, depth) {
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value === "function") return `[function ${value.name || "(anonymous)"}]`;
    if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
    if (value instanceof Error || value instanceof RegExp || value instanceof Date) return String(value);

    const tag = Object.prototype.toString.call(value).slice("[object ".length, -1);
    const prefix = tag === "Object" || tag === "Array" ? "" : `${tag} `;
    const isList = Array.isArray(value) || value instanceof Map || value instanceof Set || "BYTES_PER_ELEMENT" in value;
    const entries = [];
    for (const entry of isList ? value : Object.keys(value)) {
      if (depth > MOST_DEPTH || entries.length === MOST_ENTRIES) {
        entries.push("...");
        break;
      }
      entries.push(isList ? inspect(entry, depth + 1) : `${entry}: ${inspect(value[entry], depth + 1)}`);
    }
    return isList ? `${prefix}[${entries.join(", ")}]` : `${prefix}{${entries.join(", ")}}`;
  }

  /** @type {(stack: unknown) => string[]} */
  const framesOf = (stack) => (typeof stack === "string" ? (stack.match(/^ {4}at .*/gm) ?? []) : []);

  /** The innermost place in one of the user's scripts comes first. @type {(heading: string, stack: unknown) => string} */
  function report(heading, stack) {
    const places = framesOf(stack).map((frame) => /^ {4}at (?:.*? \()?(.*:\d+:\d+)\)?$/.exec(frame)?.[1]);
    const place = places.find((place) => place && !place.startsWith("updraft:"));
    return [place ? `${place}: ${heading}` : heading, ...framesOf(stack)].join("\n");
  }

  host.inspect = (value) => inspect(value, 0);
  host.describe = (thrown, stack) => {
    // A message may itself hold frames.
    const text = inspect(thrown, 0);
    return report(`uncaught ${text}`, typeof stack === "string" && stack.startsWith(text) ? stack.slice(text.length) : stack);
  };
  host.describeStop = (error, stack) => report(`trap: ${error.message}`, stack);

  // The source was parsed with an empty line after it. A comment or a template is reported at its start.
  host.isUnfinished = (error, source) =>
    Boolean(framesOf(error.stack)[0]?.includes(`input:${source.split("\n").length + 1}:`)) ||
    error.message === "unexpected end of comment" ||
    (error.message === "unexpected end of string" && source.split("`").length % 2 === 0);
});
