import { Plug } from "lucide-react";
import { useRead } from "@/api/hooks";
import { ButtonLink } from "@/components/Button";
import { Link } from "@/components/Link";
import { PageBody, PageHeader } from "@/components/Page";
import { Await, Empty } from "@/components/States";
import { SourceListDocument, type SourceListQuery } from "@/generated/graphql";
import { useAddress } from "@/lib/address";
import { NoSources } from "./NoSources";
import { RunNow } from "./RunButtons";
import { isUnderWay } from "./runs";
import { SourceDetails } from "./SourceDetails";
import { SourceTable } from "./SourceTable";

// Schedules and hooks start runs too, so the page never stops asking.
const pollInterval = (data?: SourceListQuery) =>
  data?.sources.some(({ runs }) => runs.some(isUnderWay)) ? 1000 : 10_000;

export function SourcesPage() {
  const [params] = useAddress();
  const name = params.get("name");
  const read = useRead(SourceListDocument, {}, { refetchInterval: pollInterval });
  const chosen = read.data?.sources.find((source) => source.name === name);
  return (
    <>
      {name ? (
        <PageHeader
          title={name}
          above={
            <Link to="/sources" className="hover:text-ink hover:underline">
              Sources
            </Link>
          }
          description={chosen && <code className="text-xs wrap-anywhere">{chosen.location}</code>}
          actions={chosen && <RunNow source={chosen} size="md" />}
        />
      ) : (
        <PageHeader
          title="Sources"
          description="What this server crawls, and how each crawl went."
        />
      )}
      <PageBody>
        <Await read={read}>
          {({ sources }) => {
            if (chosen) return <SourceDetails key={chosen.name} source={chosen} />;
            if (name) return <NoSuchSource />;
            return sources.length > 0 ? <SourceTable sources={sources} /> : <NoSources />;
          }}
        </Await>
      </PageBody>
    </>
  );
}

function NoSuchSource() {
  return (
    <Empty
      icon={Plug}
      title="There is no such source"
      action={<ButtonLink to="/sources">See all sources</ButtonLink>}
    >
      It may have been renamed in <code className="text-xs">cadastre.toml</code>, or taken out.
    </Empty>
  );
}
