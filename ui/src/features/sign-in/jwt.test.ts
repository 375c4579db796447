import { expect, test } from "vitest";
import { isJwtFor } from "./jwt";

const jwt = (claims: object) =>
  `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.x`;

test("an audience may stand alone or in a list", () => {
  expect(isJwtFor(jwt({ aud: "cadastre", name: "ÿÿÿ???>>>" }), "cadastre")).toBe(true);
  expect(isJwtFor(jwt({ aud: ["account", "cadastre"] }), "cadastre")).toBe(true);
});

test.each([jwt({ aud: "cadastre-staging" }), jwt({}), "opaque", "a.b.c"])(
  "%s is not for it",
  (token) => {
    expect(isJwtFor(token, "cadastre")).toBe(false);
  },
);
