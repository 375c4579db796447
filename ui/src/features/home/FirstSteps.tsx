import { Braces, Database, Waypoints, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { READ_ONLY, useIsReadOnly } from "@/api/caller";
import { ButtonLink } from "@/components/Button";
import { CodeBlock } from "@/components/CodeBlock";
import { Link } from "@/components/Link";
import { Card } from "@/components/Page";
import { Empty } from "@/components/States";

/** What an empty catalog shows: the ways to fill it. */
export function FirstSteps() {
  const isReadOnly = useIsReadOnly();
  if (isReadOnly) {
    return (
      <Empty icon={Database} title="The catalog is empty">
        {READ_ONLY} Only the{" "}
        <Link to="/sources" className="link">
          sources that it crawls itself
        </Link>{" "}
        can fill it.
      </Empty>
    );
  }
  return (
    <div className="mx-auto max-w-2xl md:pt-10">
      <h1 className="text-2xl font-semibold tracking-tight">Your catalog is empty</h1>
      <p className="mt-1 mb-6 text-base text-muted">
        Begin with any one of these. What they report is joined up by name.
      </p>
      <Card className="divide-y">
        <Step
          icon={Database}
          title="Crawl a source"
          text="A database, a lake, dbt, Kafka, an API or Superset. A read-only account is enough."
        >
          <CodeBlock label="the crawl command">{`CADASTRE_URL=${location.origin} cadastre crawl postgres://reader@localhost/shop`}</CodeBlock>
          <p className="mt-2 text-muted">
            Or have the server{" "}
            <Link to="/sources" className="link">
              crawl it on a schedule
            </Link>
            .
          </p>
        </Step>
        <Step
          icon={Waypoints}
          title="Send lineage"
          text="Point Airflow, Spark or any other OpenLineage producer here."
        >
          <CodeBlock label="the OpenLineage setting">{`OPENLINEAGE_URL=${location.origin}`}</CodeBlock>
        </Step>
        <Step icon={Braces} title="Register a schema" text="Paste Avro, Protobuf or JSON Schema.">
          <ButtonLink to="/review">Add a schema</ButtonLink>
        </Step>
      </Card>
      <p className="mt-4 text-muted">
        To look around a sample company first, run{" "}
        <code className="text-xs text-ink">cadastre demo</code>.
      </p>
    </div>
  );
}

interface StepProps {
  icon: LucideIcon;
  title: string;
  text: string;
  children: ReactNode;
}

function Step({ icon: Icon, title, text, children }: StepProps) {
  return (
    <section className="flex gap-3.5 p-5">
      <span className="h-fit rounded-lg bg-accent-soft p-2 text-accent">
        <Icon />
      </span>
      <div className="min-w-0 flex-1">
        <h2 className="font-semibold">{title}</h2>
        <p className="mb-3 text-muted">{text}</p>
        {children}
      </div>
    </section>
  );
}
