import { expect, it } from "vitest";
import { toCsv } from "./csv";

it.each([
  ["plain", "plain"],
  ['a "b", c', '"a ""b"", c"'],
  ["two\nlines", '"two\nlines"'],
  ["=SUM(A1)", "'=SUM(A1)"],
  ["  @cmd", "'  @cmd"],
  ["\t1", "'\t1"],
])("writes %j as %j", (text, written) => {
  expect(toCsv([[text]])).toBe(`\uFEFF${written}\r\n`);
});
