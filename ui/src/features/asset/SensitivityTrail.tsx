import { AssetLink } from "@/catalog/AssetLink";
import type { AssetSensitivityFragment } from "@/generated/graphql";

/** The way by which an inherited level came here, from its declaration on. */
export function SensitivityTrail({ sensitivity }: { sensitivity: AssetSensitivityFragment }) {
  if (!sensitivity.inherited) {
    return (
      !sensitivity.certain && (
        <p className="mt-1.5 text-xs text-faint">
          Not declared here. A field of this level has gone, and may only have been renamed.
        </p>
      )
    );
  }
  return (
    <div className="mt-1.5 text-xs text-faint">
      <p>
        {sensitivity.certain ? "Flows in from" : "Lineage is not complete. It may flow in from"}
      </p>
      <ol aria-label="Path from the declaration" className="mt-1 space-y-1 border-l pl-2">
        {sensitivity.path.slice(0, -1).map((step, index) => (
          <li key={index}>
            <AssetLink
              asset={step.asset}
              field={step.field}
              className="font-normal [&>span]:wrap-anywhere [&>span]:whitespace-normal"
            />
          </li>
        ))}
      </ol>
    </div>
  );
}
