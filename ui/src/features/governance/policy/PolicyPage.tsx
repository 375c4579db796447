import { ShieldCheck } from "lucide-react";
import { usePages } from "@/api/hooks";
import { AssetLink } from "@/catalog/AssetLink";
import { Owners } from "@/catalog/Owners";
import { Await, Empty, LoadMore } from "@/components/States";
import { GovViolationsDocument, type GovViolationFragment } from "@/generated/graphql";
import { useAddress } from "@/lib/address";
import { formatCount, sentenceCase } from "@/lib/format";
import { Intro } from "../Intro";
import { ScopeSelects, useScope } from "../Scope";
import { SettleGoneField } from "./SettleGoneField";

const ruleLabel = (rule: string) => (rule === "STALE_SLA" ? "Past its SLA" : sentenceCase(rule));

export function PolicyPage() {
  const [params] = useAddress();
  const rule = params.get("rule");
  const pages = usePages(
    GovViolationsDocument,
    { filter: useScope(), rules: rule ? [rule] : null },
    (data) => data.policyViolations,
    { keepPrevious: true },
  );
  return (
    <>
      <Intro actions={<ScopeSelects />}>
        Where live assets break a rule. A violation goes as soon as its cause is mended.
      </Intro>
      <Await read={pages}>
        {({ policyViolations }) => (
          <div className="grid items-start gap-6 lg:grid-cols-[15rem_minmax(0,1fr)]">
            <Rules counts={policyViolations?.counts ?? []} />
            <div className="min-w-0">
              {pages.nodes.length === 0 ? (
                <Empty icon={ShieldCheck} title="No violations" className="rounded-lg border" />
              ) : (
                <ul aria-label="Violations" className="divide-y rounded-lg border">
                  {pages.nodes.map((violation, index) => (
                    <Violation key={index} {...violation} />
                  ))}
                </ul>
              )}
              <LoadMore pages={pages} />
            </div>
          </div>
        )}
      </Await>
    </>
  );
}

function Violation({ asset, field, rule, message, relatedAsset }: GovViolationFragment) {
  const goneField = rule === "SENSITIVE_FIELD_GONE" ? field : null;
  return (
    <li className="flex flex-wrap justify-between gap-x-6 gap-y-1 px-4 py-3">
      <div className="min-w-0 flex-1 basis-72 space-y-0.5">
        {goneField ? (
          <AssetLink asset={asset} tab="fields" />
        ) : (
          <AssetLink asset={asset} field={field} />
        )}
        <p className="wrap-anywhere text-muted">{message}</p>
        {relatedAsset && (
          <p className="text-muted">
            See <AssetLink asset={relatedAsset} className="font-normal" />
          </p>
        )}
        {goneField && (
          <div className="py-1">
            {/* Keyed, or an open dialog would pass to the violation that takes this row's place. */}
            <SettleGoneField key={asset.id + goneField} asset={asset} field={goneField} />
          </div>
        )}
      </div>
      <div className="flex flex-col gap-0.5 md:items-end">
        <span className="text-xs/5 font-medium text-warn">{ruleLabel(rule)}</span>
        <Owners owners={asset.owners} />
      </div>
    </li>
  );
}

function Rules({ counts }: { counts: { rule: string; count: number }[] }) {
  const [params, update] = useAddress();
  const all = { rule: null, count: counts.reduce((sum, { count }) => sum + count, 0) };
  return (
    <div role="group" aria-label="Rules" className="space-y-0.5">
      {[all, ...counts].map(({ rule, count }) => (
        <button
          key={rule}
          type="button"
          aria-pressed={rule === params.get("rule")}
          onClick={() => update({ rule })}
          className="flex h-8 w-full items-center justify-between gap-2 rounded-md px-2.5 text-muted hover:bg-subtle aria-pressed:bg-hover aria-pressed:font-medium aria-pressed:text-ink"
        >
          <span className="truncate">{rule ? ruleLabel(rule) : "All rules"}</span>
          <span className={count > 0 ? "font-medium text-ink tabular-nums" : "text-faint"}>
            {formatCount(count)}
          </span>
        </button>
      ))}
    </div>
  );
}
