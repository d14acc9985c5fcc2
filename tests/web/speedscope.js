// Usage: speedscope.js FILE...   Holds each to speedscope's own schema.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import Ajv from "ajv";

const read = (path) => JSON.parse(readFileSync(path, "utf8"));
const schema = `${import.meta.dirname}/node_modules/speedscope/dist/release/file-format-schema.json`;
const validate = new Ajv().compile(read(schema));
for (const file of process.argv.slice(2))
  assert.ok(validate(read(file)), JSON.stringify(validate.errors));
