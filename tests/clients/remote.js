// Lets a story test call a client library: one JSON array a line in, one marked JSON value a line out.
import process from "node:process";
import { createInterface } from "node:readline";

export const [, , url, option] = process.argv;

export async function serve(actions) {
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, ...values] = JSON.parse(line);
    const answer = await actions[name](...values).then(
      (value) => ({ value }),
      (error) => ({ error: error instanceof Error ? error.stack : error }),
    );
    process.stdout.write(`@@${JSON.stringify(answer)}\n`);
  }
  process.exit();
}
