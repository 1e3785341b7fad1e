import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { Client, FitContextError, type FitOptions } from "../src/index.js";
import { startServer, TOP } from "./support/processes.js";

type Fields = Record<string, unknown>;
interface Step {
  do: "fit" | "restart" | "resume" | "estimate" | "classify";
  messages: number[];
  usage?: object;
  status: number | null;
  text: string;
  expect: Fields & { view: number[]; envelope: string };
}
interface Case {
  name: string;
  options: Fields;
  key: string;
  envelope: string;
  texts: string[];
  steps: Step[];
}

const cases: Case[] = JSON.parse(readFileSync(`${TOP}/clients/conformance/cases.json`, "utf8"));
let server = await startServer();
const client = new Client(server.address, { retries: 20 });
after(() => {
  client.close();
  return server.stop();
});

function inCamelCase(fields: Fields): Fields {
  const camel = (name: string) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [camel(name), value]));
}

function assertHas(actual: object, expected: Fields) {
  for (const [name, value] of Object.entries(inCamelCase(expected))) {
    assert.deepEqual((actual as Fields)[name] ?? null, value, name);
  }
}

/** JSON.parse would round a big number, and so hide its loss. */
function parseExactly(json: string): unknown {
  return JSON.parse(json.replace(/("big": ?\[*)(\d+)/g, '$1"$2"'));
}

async function run({ options, key, envelope, texts, steps }: Case, asText: boolean) {
  const fitOptions = inCamelCase(options) as unknown as FitOptions;
  const parse = asText ? parseExactly : JSON.parse;
  const own: { text: number; value: Fields }[] = [];
  let chat = client.conversation(fitOptions);

  function request(indexes: number[]): object | string {
    if (asText) return `${envelope.slice(0, -1)}, "${key}": [${indexes.map((index) => texts[index])}]}`;
    const messages = indexes.map((text, place) => {
      const value = own[place]?.value ?? {};
      if (own[place]?.text !== text) {
        for (const name in value) delete value[name];
        own[place] = { text, value: Object.assign(value, JSON.parse(texts[text]!)) };
      }
      return value;
    });
    return { ...JSON.parse(envelope), [key]: messages };
  }

  for (const step of steps) {
    if (step.do === "restart") {
      await server.stop();
      server = await startServer([], server.address);
    } else if (step.do === "resume") {
      chat = client.conversation({ ...fitOptions, cursor: chat.cursor });
    } else if (step.do === "classify") {
      assertHas(await client.classifyError(step.status, step.text), step.expect);
    } else if (step.do === "estimate") {
      const { format, model, tokenizer } = fitOptions;
      const estimate = await client.estimate(request(step.messages), { format, model, tokenizer });
      assertHas({ ...estimate, entryTokens: estimate.messageTokens }, step.expect);
    } else if (step.expect.error) {
      const error = await chat.fit(request(step.messages), { usage: step.usage }).catch((thrown) => thrown);
      assert.ok(error instanceof FitContextError);
      assert.deepEqual({ error: error.reason, details: error.details }, step.expect);
    } else {
      const { view, envelope: rest, ...fields } = step.expect;
      const fit = await chat.fit(request(step.messages), { usage: step.usage });
      const expected = { ...parse(rest), [key]: view.map((index) => parse(texts[index]!)) };
      assert.deepEqual(asText ? parse(fit.body as string) : fit.body, expected);
      assertHas(fit, fields);
    }
  }
}

for (const given of cases) {
  test(`${given.name}, as values`, () => run(given, false));
  test(`${given.name}, as JSON text`, () => run(given, true));
}
