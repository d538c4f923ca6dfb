/** Reads JSON lines without rounding: a double cannot hold every BIGINT or DECIMAL. */
import { unreachable } from "./api.js";

/** TypeScript does not declare this part of JSON yet. */
const json = /** @type {JSON & {rawJSON: (text: string) => object}} */ (JSON);

/**
 * Each number becomes an object that `JSON.stringify` writes back digit for digit.
 * @param {string} line
 */
const parseExactly = (line) =>
  JSON.parse(line, (_, value, context = { source: "" }) =>
    typeof value === "number" ? json.rawJSON(context.source) : value,
  );

/**
 * The lines of a response as they arrive, but for blank ones and one that is cut short.
 * @param {Response} response
 * @returns {AsyncGenerator<any>}
 */
export async function* jsonLines(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let partial = ""; reader;) {
    const { done, value } = await reader.read().catch(unreachable);
    if (done) return;
    const lines = value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    yield* lines.filter((line) => line.trim()).map(parseExactly);
  }
}
