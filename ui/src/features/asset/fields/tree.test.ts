import { expect, test } from "vitest";
import { matching, toTree } from "./tree";

const tree = (...paths: string[]) => toTree(paths.map((path) => ({ path })));

test("a dot between backticks does not nest", () => {
  expect(tree("a", "`a.b`", "a.`c.d`")).toMatchObject([
    { name: "a", hasChildren: true },
    { name: "`a.b`", ancestors: [] },
    { name: "`c.d`", ancestors: ["a"] },
  ]);
});

test("a field whose parent is not listed keeps its whole path", () => {
  expect(tree("address.city")).toMatchObject([{ name: "address.city", ancestors: [] }]);
});

test("a filter keeps the ancestors of what it finds", () => {
  const rows = matching(tree("id", "a", "a.b", "a.b.c", "a.d"), ({ path }) => path.endsWith("c"));
  expect(rows.map(({ field }) => field.path)).toEqual(["a", "a.b", "a.b.c"]);
});
