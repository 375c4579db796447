// Reads {name: SDL} on standard input. Prints the composed API schema, or fails with the errors.
import process from "node:process";
import { json } from "node:stream/consumers";

import { composeServices } from "@apollo/composition";
import { parse, printSchema } from "graphql";

const subgraphs = Object.entries(await json(process.stdin));
const { errors, schema } = composeServices(subgraphs.map(([name, sdl]) => ({ name, typeDefs: parse(sdl) })));
if (errors) {
  process.stderr.write(errors.map((error) => `${error.message}\n`).join(""));
  process.exitCode = 1;
} else {
  process.stdout.write(printSchema(schema.toAPISchema().toGraphQLJSSchema()));
}
