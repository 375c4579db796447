import { expect, test } from "vitest";
import { returnPath } from "./returnPath";

test("a path of this site is kept whole", () => {
  expect(returnPath("/search?q=a&kind=TABLE")).toBe("/search?q=a&kind=TABLE");
});

test.each([
  "https://other.example",
  "//other.example",
  "/\\other.example",
  "/\t/other.example",
  null,
])("%j leads home", (next) => {
  expect(returnPath(next)).toBe("/");
});
