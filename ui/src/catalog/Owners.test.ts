import { expect, test } from "vitest";
import { foldName } from "./Owners";

test("a name is folded letter by letter, as the server does it", () => {
  expect(foldName("Élise.Roy@Example.com")).toBe("élise.roy@example.com");
  expect(foldName("ΟΔΟΣ")).toBe("οδοσ");
});

test("a look-alike of an ASCII letter stays another name", () => {
  expect(foldName("\u212aate")).toBe("\u212aate");
});
