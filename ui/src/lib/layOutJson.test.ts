import { expect, it } from "vitest";
import { layOutJson } from "./layOutJson";

it("keeps numbers, strings and the order of keys as they were written", () => {
  const text = String.raw`{"2":9223372036854775807,"1":"a\",{b","c":[]}`;
  expect(layOutJson(text)).toBe(String.raw`{"2": 9223372036854775807, "1": "a\",{b", "c": []}`);
});

it("breaks only what is too long for a line", () => {
  const field = '{"name": "customer_id", "type": "long"}';
  expect(layOutJson(`[${field},${field}]`)).toBe(`[\n  ${field},\n  ${field}\n]`);
});

it("leaves other text alone", () => {
  expect(layOutJson("message Order {")).toBe("message Order {");
});
