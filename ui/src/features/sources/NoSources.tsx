import { Plug } from "lucide-react";
import { CodeBlock } from "@/components/CodeBlock";
import { Empty } from "@/components/States";

const EXAMPLE = `[sources.shop]
url = "postgres://reader:\${SHOP_PASSWORD}@db/shop"
schedule = "0 * * * *"`;

export function NoSources() {
  return (
    <Empty icon={Plug} title="No source is declared">
      Add one to <code className="text-xs">cadastre.toml</code> and restart the server.
      <CodeBlock
        label="the example"
        className="mt-4 max-w-[calc(100vw-4rem)] text-ink [&_pre]:whitespace-pre"
      >
        {EXAMPLE}
      </CodeBlock>
    </Empty>
  );
}
