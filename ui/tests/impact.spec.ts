import type { Page } from "@playwright/test";
import { checkScreen, expect, test } from "./support/fixtures";

const namespace = "postgres://impact:5432";
const dataset = (name: string) => ({ namespace, name });
const list = (page: Page, name: string) => page.getByRole("list", { name }).getByRole("listitem");
const verdict = (page: Page) =>
  page.getByRole("status").filter({ hasText: /^(Hit|Clear|Unknown)/ });

const table = (name: string, paths: string[], inputs: object[] = []) => ({
  type: "asset",
  kind: "TABLE",
  ...dataset(name),
  attributes: { owner: ["group:loyalty"] },
  schema: { fields: paths.map((path) => ({ path })) },
  inputs,
});

/** An input of which one column is copied, and nothing else is used. */
const copy = (input: object, field: string) => ({
  ...input,
  columns: [{ from: field, to: field }],
  complete: true,
});

test("an asset's impact is a hit, clear or unknown, and says why", async ({ page, api }) => {
  const members = dataset("club.members");
  await api.post("/api/v1/ingest", {
    source: "postgres",
    observations: [
      table("club.members", ["email", "tier", "joined"]),
      table("club.tiers", ["tier"], [copy(members, "tier")]),
      table("club.mailing", ["email"]),
      table("club.export", ["line"], [dataset("club.mailing")]),
    ],
  });
  await api.post("/api/v1/lineage", {
    eventType: "COMPLETE",
    eventTime: new Date().toISOString(),
    run: { runId: crypto.randomUUID() },
    job: {
      namespace: "impact",
      name: "fill_mailing",
      facets: { sql: { query: "insert into club.mailing (email) select email from club.members" } },
    },
    inputs: [members],
    outputs: [dataset("club.mailing")],
  });

  await page.goto(`/assets/${await api.assetId("club.members")}/fields?field=email`);
  await page.getByRole("link", { name: "See its impact" }).click();
  await expect(verdict(page)).toHaveText("HitThe change breaks 1 asset and may reach 1 asset.");
  await expect(list(page, "Affected assets")).toHaveText([
    "Breaksclub.mailingemailloyalty",
    "Unknownclub.exportloyalty",
  ]);
  await expect(list(page, "Doubts")).toHaveText([
    /Only table lineage is known from club.mailing to club.export.*To settle it: Crawl postgres/,
  ]);
  await expect(list(page, "Affected jobs")).toHaveCount(0);
  await page.getByText("1 job", { exact: true }).click();
  await expect(list(page, "Affected jobs")).toHaveText([/^Breaksfill_mailing/]);
  await page.getByText("1 reader cleared by complete lineage").click();
  await expect(list(page, "Cleared readers")).toHaveText(["club.tiers"]);
  await checkScreen(page, "impact");

  await page.getByLabel("By dropping or changing").selectOption("joined");
  await expect(verdict(page)).toContainText("ClearComplete lineage shows");
  await expect(list(page, "Cleared readers")).toHaveText(["club.mailing", "club.tiers"]);

  await page.goto(`/assets/${await api.assetId("club.mailing")}/impact?field=email`);
  await expect(verdict(page)).toHaveText("UnknownThe change may reach 1 asset.");

  await page.goto(`/assets/${await api.assetId("club.export")}/impact`);
  await expect(verdict(page)).toContainText("UnknownNothing proves");
  await expect(list(page, "Doubts")).toHaveText([/No lineage is known/]);
});

test("a review tells what breaks from what is only reached, and sets topics apart", async ({
  page,
  api,
}) => {
  const subject = "stamps-value";
  const record = (points: string, symbols: string[], ...more: object[]) =>
    JSON.stringify({
      type: "record",
      name: "Stamp",
      fields: [
        { name: "points", type: points },
        { name: "colour", type: { type: "enum", name: "Colour", symbols } },
        ...more,
      ],
    });
  async function propose(schema: string) {
    await page.getByRole("textbox", { name: "Proposed schema" }).press("ControlOrMeta+a");
    await page.keyboard.insertText(schema);
  }
  const schema = record("int", ["RED", "BLUE"]);
  await api.mutate("registerSchema", { subject, schema }, "SchemaChangeInput");
  const topic = { namespace: "kafka://impact:9092", name: "stamps" };
  await api.post("/api/v1/ingest", {
    source: "postgres",
    observations: [
      { type: "asset", kind: "TOPIC", ...topic },
      table("stamp_points", ["points"], [copy(topic, "points")]),
      table("stamp_colours", ["colour"], [copy(topic, "colour")]),
    ],
  });
  await page.goto(`/review?subject=${subject}`);
  await expect(page.getByRole("textbox", { name: "Proposed schema" })).toContainText("BLUE");

  await propose(record("long", ["RED"]));
  await expect(verdict(page)).toHaveText("HitThe change breaks 1 asset and reaches 1 asset.");
  await expect(list(page, "Affected assets")).toHaveText([
    /^Breaksstamp_colours/,
    /^Reachesstamp_points/,
  ]);
  await expect(list(page, "Carriers of the schema")).toHaveText(["stamps"]);
  await checkScreen(page, "review-impact");

  await propose(record("int", ["RED", "BLUE"], { name: "shop", type: "string" }));
  await expect(verdict(page)).toContainText("Unknown");
  await expect(list(page, "Doubts")).toHaveText([/To settle it: Make the change compatible/]);

  await propose(record("int", ["RED", "BLUE"], { name: "shop", type: "string", default: "" }));
  await expect(verdict(page)).toContainText("ClearNo field is removed");
});

test("the report of lineage coverage counts assets, and lists the blind steps", async ({
  page,
  api,
}) => {
  const scope = { namespace: "postgres://blind:5432" };
  const source = { ...scope, name: "mill.grain" };
  const gap = { kind: "NOT_UNDERSTOOD", detail: "line 4" };
  const tables = [
    table("mill.grain", ["kind"]),
    table("mill.flour", ["kind"], [copy(source, "kind")]),
    table("mill.bran", ["kind"], [{ ...copy(source, "kind"), complete: false, gap }]),
    table("mill.dust", ["kind"], [source]),
  ];
  const observations = tables.map((observation) => ({ ...observation, ...scope }));
  await api.post("/api/v1/ingest", { source: "postgres", observations });

  await page.goto(`/governance/lineage?namespace=${scope.namespace}`);
  for (const name of ["Complete", "Partial", "Table only"])
    await expect(page.getByRole("group", { name })).toContainText("1 of 3");
  await expect(list(page, "Blind steps")).toHaveText([
    /^mill.branloyalty.*was not understood: line 4.*To settle it/,
    /^mill.dustloyalty.*Only table lineage is known.*To settle it/,
  ]);
  await checkScreen(page, "lineage-coverage");

  await page.goto("/governance/lineage?namespace=postgres://nowhere:5432");
  await expect(page.getByText("No lineage is known here")).toBeVisible();
});
