import { useRead } from "@/api/hooks";
import { FieldChanges } from "@/catalog/schema/FieldChanges";
import { readableText } from "@/catalog/schema/readableText";
import { SchemaDiff } from "@/catalog/schema/SchemaDiff";
import { schemaTypes, versionPath } from "@/catalog/schema/vocabulary";
import { CodeEditor } from "@/components/code/CodeEditor";
import { CopyButton } from "@/components/CopyButton";
import { Select } from "@/components/Form";
import { Link } from "@/components/Link";
import { Await, Empty } from "@/components/States";
import { SubjectComparisonDocument, type SubjectComparisonQuery } from "@/generated/graphql";
import { useAddress, useAsOf } from "@/lib/address";

interface Props {
  assetId: string;
  number: number;
  /** The versions listed so far, newest first. */
  numbers: number[];
  hasOlder: boolean;
}

/** One version against another: by default the one before it. */
export function Comparison({ assetId, number, numbers, hasOlder }: Props) {
  const [params, update] = useAddress();
  const previous = numbers.find((other) => other < number) ?? (hasOlder ? number - 1 : null);
  const asked = params.get("from");
  const from = (asked ? Math.trunc(Number(asked)) : previous) || null;
  const others = new Set([...numbers, from ?? number].filter((other) => other !== number));
  const read = useRead(SubjectComparisonDocument, {
    id: assetId,
    asOf: useAsOf(),
    number,
    from,
    compare: from !== null,
  });
  const subject = read.data?.asset?.schema?.subject;
  const version = subject?.version;
  return (
    <section className="min-w-0 space-y-3">
      <div className="flex min-h-8 flex-wrap items-center gap-2">
        <h2 className="text-base font-semibold">Version {number}</h2>
        <span className="flex-1 whitespace-nowrap text-muted">
          {version && `Schema id ${version.schemaId}`}
        </span>
        {version && <CopyButton label="Copy this version" text={version.submittedText} />}
        {others.size > 0 && (
          <Select
            aria-label="Compare with"
            value={from ?? "none"}
            onChange={({ target }) => update({ from: target.value })}
          >
            {[...others].map((other) => (
              <option key={other} value={other}>
                Compared with version {other}
              </option>
            ))}
            <option value="none">On its own</option>
          </Select>
        )}
      </div>
      <Await read={read}>
        {() =>
          subject ? <Texts subject={subject} /> : <Empty title="This version could not be read" />
        }
      </Await>
    </section>
  );
}

type Subject = NonNullable<NonNullable<SubjectComparisonQuery["asset"]>["schema"]>["subject"];

function Texts({ subject: { registry, version, before } }: { subject: Subject }) {
  if (!version) return <Empty title="There is no such version">It may have been deleted.</Empty>;
  const label = `Version ${version.number}`;
  return (
    <>
      {version.references.map((reference) => (
        <p key={reference.name} className="wrap-anywhere text-muted">
          Uses <bdi className="font-mono text-xs">{reference.name}</bdi> from{" "}
          <Link className="link" to={versionPath(reference.subject, registry, reference.version)}>
            <bdi>{reference.subject}</bdi>, version {reference.version}
          </Link>
        </p>
      ))}
      {version.diff && <FieldChanges changes={version.diff.changes} />}
      {before ? (
        <SchemaDiff
          type={version.type}
          before={{ label: `Version ${before.number}`, text: before.submittedText }}
          after={{ label, text: version.submittedText }}
        />
      ) : (
        <CodeEditor
          label={label}
          language={schemaTypes[version.type].language}
          value={readableText(version)}
        />
      )}
    </>
  );
}
