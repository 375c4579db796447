// Reads {name: SDL} on standard input. Prints the composed API schema, or fails with the errors.
import { readFileSync } from "node:fs";
import process from "node:process";

import { composeServices } from "@apollo/composition";
import { parse, printSchema } from "graphql";

const subgraphs = Object.entries(JSON.parse(readFileSync(0, "utf8")));
const { errors, schema } = composeServices(subgraphs.map(([name, sdl]) => ({ name, typeDefs: parse(sdl) })));
if (errors) {
  process.stderr.write(errors.map((error) => `${error.message}\n`).join(""));
  process.exitCode = 1;
} else {
  process.stdout.write(printSchema(schema.toAPISchema().toGraphQLJSSchema()));
}
